#include "parts.hpp"

void add_in_second_unit(const ki::default_backend& be, ki::buffer<int>& values) {
  ki::for_each(be, values.range(), add_amount{}, values, 10);
}
