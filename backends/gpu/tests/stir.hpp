// Work that holds 100 values at once, for tests of register limits.
#pragma once

#include <ki/compiler.hpp>

KI_INLINE unsigned stir(unsigned seed, int rounds) {
  unsigned state[100];
  KI_UNROLL
  for (unsigned i = 0; i < 100; ++i) state[i] = seed + i;
  for (int round = 0; round < rounds; ++round) {
    KI_UNROLL
    for (int i = 0; i < 100; ++i) state[i] = state[i] * state[(i + 37) % 100] + 1;
  }
  unsigned sum = 0;
  KI_UNROLL
  for (const unsigned value : state) sum += value;
  return sum;
}
