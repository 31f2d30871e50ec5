// A tiled matrix product, on sizes that are no multiple of the tile, against a plain loop.
#include <vector>

#include "example_main.hpp"
#include "solvers/tiled_kernels.hpp"

int main() {
  return run_example([](const ki::default_backend& be) {
    constexpr std::size_t rows = 101;
    constexpr std::size_t depth = 67;
    constexpr std::size_t columns = 53;
    std::vector<float> a(rows * depth);
    std::vector<float> b(depth * columns);
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i % 7) - 3;
    for (std::size_t i = 0; i < b.size(); ++i) b[i] = static_cast<float>(i % 5) - 1;

    auto c = ki::allocate<float>(be, rows, columns);
    tiled::matrix_product(be, c.view(), ki::to_device(be, a, rows, depth).view(),
                          ki::to_device(be, b, depth, columns).view());

    std::vector<float> expected(rows * columns);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      for (std::size_t k = 0; k < depth; ++k) expected[i] += a[i % rows + k * rows] * b[k + i / rows * depth];
    }
    return ki::to_host(be, c) == expected;
  });
}
