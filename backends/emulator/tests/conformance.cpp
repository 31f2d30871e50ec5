#include <ki/conformance.hpp>
#include <ki/emulator.hpp>

KI_CONFORMANCE_SUITE(emulated_mi300x, [] { return ki::emulator::backend{ki::emulator::mi300x}; });
KI_CONFORMANCE_SUITE(emulated_h100, [] { return ki::emulator::backend{ki::emulator::h100}; });
