// A histogram of bytes, with atomics on local and global memory.
#include <cstdint>
#include <vector>

#include "example_main.hpp"
#include "solvers/tiled_kernels.hpp"

int main() {
  return run_example([](const ki::default_backend& be) {
    std::vector<std::uint8_t> bytes(1'000'003);
    std::vector<unsigned> expected(tiled::bins);
    for (std::size_t i = 0; i < bytes.size(); ++i) ++expected[bytes[i] = static_cast<std::uint8_t>(i * i % 1009)];

    const auto input = ki::to_device(be, bytes);
    auto counts = ki::zeros<unsigned>(be, tiled::bins);
    tiled::histogram(be, counts.view(), input.view());
    return ki::to_host(be, counts) == expected;
  });
}
