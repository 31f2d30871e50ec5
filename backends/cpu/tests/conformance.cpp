#include <ki/conformance.hpp>
#include <ki/cpu.hpp>

KI_CONFORMANCE_SUITE(cpu, [] { return ki::cpu::backend{}; });
