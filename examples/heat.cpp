// Solves the heat equation in a cube, checks it against the exact solution, and draws a slice.
#include "solvers/heat.hpp"

#include <cstdio>
#include <fstream>

#include "example_main.hpp"

int main() {
  return run_example([](const ki::default_backend& be) {
    constexpr int n = 63;
    constexpr int steps = 400;
    const ki::range inner{n, n, n};
    auto u = heat::initial_field(be, inner, n);
    auto scratch = ki::zeros<double>(be, u.range());
    heat::advance(be, u.view(), scratch.view(), steps);
    const double error = heat::error(be, u.view(), n, steps);

    std::ofstream picture("heat.pgm", std::ios::binary);
    picture << "P5 " << n << ' ' << n << " 255\n";
    for (const double value : ki::to_host(be, u.subview(inner.with(2, {n / 2, n / 2 + 1})))) {
      picture.put(static_cast<char>(static_cast<unsigned char>(255 * value)));
    }
    std::printf("%d^3 points after %d steps: the largest error is %.2g; the middle slice is in heat.pgm\n", n, steps,
                error);
    return picture.flush() && error < heat::tolerance(n, steps);
  });
}
