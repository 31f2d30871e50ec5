// The other file of device_link_tests.cpp.
#include "stir.hpp"

KI_FUNCTION unsigned stir_elsewhere(unsigned seed, int rounds) { return stir(seed, rounds); }
