#pragma once

#include <ki/default.hpp>

struct add_amount {
  KI_FUNCTION void operator()(ki::point<1> i, ki::view<int> values, int amount) const { values[i] += amount; }
};

[[gnu::visibility("default")]] void add_in_shared_library(const ki::default_backend& be, ki::buffer<int>& values);
void add_in_second_unit(const ki::default_backend& be, ki::buffer<int>& values);
