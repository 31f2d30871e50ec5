#include <ki/conformance.hpp>

#include "fake_runtime.hpp"

KI_CONFORMANCE_SUITE(fake_amd_runtime, [] { return ki::fake::backend{}; });
