// Solves a Poisson problem on the GPU if one works here, and otherwise, or given "cpu", on the CPU.
#include "solvers/conjugate_gradients.hpp"

#include <cmath>
#include <cstdio>
#include <ki/cpu.hpp>
#include <string_view>

#include "example_main.hpp"

namespace {

template <ki::Backend B>
bool solve_poisson(const B& be) {
  constexpr int n = 40;
  const cg::matrix a = cg::assemble(be, n);
  const auto b = ki::ones<double>(be, a.rows());
  auto x = ki::allocate<double>(be, a.rows());
  const int iterations = cg::solve(be, a, b.view(), x.view(), 1e-9);
  const double residual = std::sqrt(cg::squared_residual(be, a, b.view(), x.view()) / static_cast<double>(a.rows()));
  std::printf("%ld rows, %ld entries: a relative residual of %.2g after %d iterations\n", a.rows(), a.values.size(),
              residual, iterations);
  return a.values.size() == 7 * n * n * n - 6 * n * n && residual < 1e-8;
}

}  // namespace

int main(int argc, char** argv) {
  const bool wants_cpu = argc > 1 && std::string_view(argv[1]) == "cpu";
  if (wants_cpu || !ki::is_available<ki::default_backend>())
    return run_example<ki::cpu::backend>(solve_poisson<ki::cpu::backend>);
  return run_example(solve_poisson<ki::default_backend>);
}
