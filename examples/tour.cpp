// Launches auto-sized kernels in one to three dimensions, checks them, and times a launch.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "example_main.hpp"

namespace {

using backend = ki::default_backend;

struct number_points {
  KI_FUNCTION void operator()(ki::item_t<backend> item, ki::view<std::int64_t, 3> out) const {
    const auto [x, y, z] = item.global_id();
    if (item.in_range()) out(x, y, z) += 1 + x + out.extent(0) * (y + out.extent(1) * z);
  }
};

bool launch_and_check(const backend& be, const ki::launch_options& options) {
  const auto [nx, ny, nz] = *options.ndrange;
  auto out = ki::zeros<std::int64_t>(be, nx, ny, nz);
  const ki::geometry chosen = ki::launch(be, options, number_points{}, out);
  std::printf("%s\n  runs %s\n", to_string(options).c_str(), to_string(chosen).c_str());
  std::int64_t expected = 0;
  for (const std::int64_t found : ki::to_host(be, out)) {
    if (found != ++expected) return false;
  }
  return true;
}

void print_overhead(const backend& be) {
  constexpr int launches = 10'000;
  auto out = ki::zeros<std::int64_t>(be, 1, 1, 1);
  ki::synchronize(be);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; ++i) ki::launch(be, {.ndrange = 1}, number_points{}, out);
  ki::synchronize(be);
  const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("launch overhead: %.2f microseconds, over a chain of %d\n", elapsed.count() / launches, launches);
}

}  // namespace

int main() {
  return run_example([](const backend& be) {
    const bool is_right = launch_and_check(be, {.ndrange = 1'000'003}) &&
                          launch_and_check(be, {.ndrange = {1021, 769}, .max_work_group_size = 128}) &&
                          launch_and_check(be, {.ndrange = {101, 67, 53}});
    print_overhead(be);
    return is_right;
  });
}
