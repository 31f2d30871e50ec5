// The examples' two solvers, timed whole.
#pragma once

#include <cmath>
#include <ki/bench/cases.hpp>
#include <ki/default.hpp>
#include <memory>
#include <string>

#include "../../examples/solvers/conjugate_gradients.hpp"
#include "../../examples/solvers/heat.hpp"
#ifdef KI_BENCH_KOKKOS
#include "kokkos_solvers.hpp"
#endif

namespace ki::bench {

struct solvers {
  using B = default_backend;

  static void start(const B& be) {
    add_heat(be, "ki", heat::advance<B>);
    add_cg(be, "ki", cg::solve<B>);
#ifdef KI_BENCH_KOKKOS
    add_heat(be, "Kokkos", kokkos_heat);
    add_cg(be, "Kokkos", kokkos_cg<false>);
    add_heat(be, "Kokkos graph", kokkos_graph_heat);
    add_cg(be, "Kokkos graph", kokkos_cg<true>);
#endif
  }

 private:
  static void add_heat(const B& be, const char* way, decltype(&heat::advance<B>) advance) {
    for (const int n : {32, 256}) {
      const int steps = n == 32 ? 2000 : 100;
      bench::add("solvers", "heat " + std::to_string(n) + "^3, " + std::to_string(steps) + " steps", way, 0, [=] {
        const auto error = std::make_shared<double>();
        const auto solve = [=] {
          auto u = heat::initial_field(be, {n, n, n}, n);
          auto scratch = zeros<double>(be, u.range());
          advance(be, u.view(), scratch.view(), steps);
          *error = heat::error(be, u.view(), n, steps);
        };
        return workload{solve, waiter(be), [=] { return *error < heat::tolerance(n, steps); }};
      });
    }
  }

  static void add_cg(const B& be, const char* way, decltype(&cg::solve<B>) solve) {
    for (const int n : {32, 160}) {
      bench::add("solvers", "conjugate gradients " + std::to_string(n) + "^3", way, 0, [=] {
        const auto a = std::make_shared<cg::matrix>(cg::assemble(be, n));
        const auto b = std::make_shared<buffer<double>>(input<double>(be, range{a->rows()}, 1));
        const auto x = std::make_shared<buffer<double>>(allocate<double>(be, a->rows()));
        return workload{[=] { solve(be, *a, b->view(), x->view(), 1e-9); }, waiter(be),
                        [=] {
                          return cg::squared_residual(be, *a, b->view(), x->view()) <
                                 1e-15 * static_cast<double>(a->rows());
                        }};
      });
    }
  }
};

}  // namespace ki::bench
