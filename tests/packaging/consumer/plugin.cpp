#include "parts.hpp"

void add_in_shared_library(const ki::default_backend& be, ki::buffer<int>& values) {
  ki::for_each(be, values.range(), add_amount{}, values, 1);
}
