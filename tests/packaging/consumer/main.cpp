#include <cstdio>
#include <vector>

#include "parts.hpp"

int main() {
  if (!ki::default_backend::available()) {
    std::puts("built; not run, since there is no device");
    return 0;
  }
  const ki::default_backend be;
  auto values = ki::zeros<int>(be, 1000);
  // A capture must also see the calls that the shared library makes.
  const auto step = ki::capture(be, [&] {
    add_in_shared_library(be, values);
    add_in_second_unit(be, values);
  });
  step.replay();
  step.replay();
  std::printf("ran on %s\n", be.device().name.c_str());
  return ki::to_host(be, values) == std::vector<int>(1000, 22) ? 0 : 1;
}
