// The examples' two solvers, timed whole, and the same solvers in Kokkos.
#pragma once

#include <cmath>
#include <ki/bench/cases.hpp>
#include <ki/default.hpp>
#include <memory>
#include <string>

#include "../../examples/solvers/conjugate_gradients.hpp"
#include "../../examples/solvers/heat.hpp"
#ifdef KI_BENCH_KOKKOS
#include "kokkos.hpp"
#endif

namespace ki::bench {

#ifdef KI_BENCH_KOKKOS
struct kokkos_diffuse {
  plain_array<double, 3> next, u;
  KI_INLINE void operator()(const point<3>& at) const { heat::diffuse{}(at, next, u); }
};

inline void kokkos_heat(const default_backend& /*be*/, view<double, 3> u, view<double, 3> scratch, std::int64_t steps) {
  const range<3> inner{interval{1, u.extent(0) - 1}, interval{1, u.extent(1) - 1}, interval{1, u.extent(2) - 1}};
  for (std::int64_t step = 0; step < steps; ++step, std::swap(u, scratch))
    kokkos_for(inner, kokkos_diffuse{plain_array(scratch), plain_array(u)});
}

/// The same fused kernels over plain pointers, with the scalars on the device and a check as seldom.
inline int kokkos_cg(const default_backend& /*be*/, const cg::matrix& a, view<const double> rhs, view<double> solution,
                     double tolerance) {
  using vector = Kokkos::View<double*>;
  using scalar = Kokkos::View<double>;
  const auto rows = Kokkos::RangePolicy<kokkos_space>(space(), 0, a.rows());
  const auto uninitialised = [&] {
    return vector(Kokkos::view_alloc(space(), Kokkos::WithoutInitializing, "vector"), a.rows());
  };
  const vector vectors[] = {uninitialised(), uninitialised(), uninitialised()};
  const vector scalars(Kokkos::view_alloc(space(), "scalars"), 3);
  double* r = vectors[0].data();
  double* p = vectors[1].data();
  double* ap = vectors[2].data();
  double* x = solution.data();
  double* curvature = scalars.data();
  double* norm = curvature + 1;
  double* next_norm = curvature + 2;
  const double* b = rhs.data();
  const int* starts = a.row_starts.data();
  const int* columns = a.columns.data();
  const double* values = a.values.data();
  const auto read = [](double* value) {
    double host = 0;
    Kokkos::deep_copy(space(), host, scalar(value));
    space().fence();
    return host;
  };

  Kokkos::parallel_reduce(
      rows,
      KOKKOS_LAMBDA(int i, double& total) {
        x[i] = 0;
        r[i] = p[i] = b[i];
        total += b[i] * b[i];
      },
      scalar(norm));
  const double goal = tolerance * tolerance * read(norm);
  int iterations = 0;
  do {
    Kokkos::parallel_reduce(
        rows,
        KOKKOS_LAMBDA(int i, double& total) {
          double product = 0;
          for (int entry = starts[i]; entry < starts[i + 1]; ++entry) product += values[entry] * p[columns[entry]];
          ap[i] = product;
          total += p[i] * product;
        },
        scalar(curvature));
    Kokkos::parallel_reduce(
        rows,
        KOKKOS_LAMBDA(int i, double& total) { total += cg::take_step{}(point<1>(i), norm, curvature, p, ap, x, r); },
        scalar(next_norm));
    Kokkos::parallel_for(rows, KOKKOS_LAMBDA(int i) { cg::turn_direction{}(point<1>(i), norm, next_norm, r, p); });
    std::swap(norm, next_norm);
    ++iterations;
  } while (iterations % cg::iterations_between_checks != 0 || (read(norm) > goal && iterations < cg::most_iterations));
  return iterations;
}
#endif

struct solvers {
  using B = default_backend;

  static void start(const B& be) {
    add_heat(be, "ki", heat::advance<B>);
    add_cg(be, "ki", cg::solve<B>);
#ifdef KI_BENCH_KOKKOS
    add_heat(be, "Kokkos", kokkos_heat);
    add_cg(be, "Kokkos", kokkos_cg);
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
