#include <ki/conformance.hpp>

#include "threads_backend.hpp"

KI_CONFORMANCE_SUITE(threads, [] { return threads::backend{}; });
