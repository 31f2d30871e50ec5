// Peer: the examples' two solvers in Kokkos, with plain launches and with its graphs.
#pragma once

#include <cstdint>
#include <utility>

#include "../../examples/solvers/conjugate_gradients.hpp"
#include "../../examples/solvers/heat.hpp"
#include "kokkos.hpp"

namespace ki::bench {

// Both are even, so that a graph leaves its arrays in their places. A longer graph takes longer to build.
inline constexpr int heat_steps_in_a_graph = 20;
inline constexpr int cg_iterations_in_a_graph = 2;

struct kokkos_diffuse {
  plain_array<double, 3> next, u;
  KI_INLINE void operator()(const point<3>& at) const { heat::diffuse{}(at, next, u); }
};

/// As a plain array counts them: from 0 at the boundary, where the view counts from -1.
inline range<3> inner_points(view<double, 3> u) { return range{u.extent(0), u.extent(1), u.extent(2)}.grow(-1); }

inline void kokkos_heat(const default_backend& /*be*/, view<double, 3> u, view<double, 3> scratch, std::int64_t steps) {
  const range<3> inner = inner_points(u);
  for (std::int64_t step = 0; step < steps; ++step, std::swap(u, scratch))
    kokkos_for(inner, kokkos_diffuse{plain_array(scratch), plain_array(u)});
}

inline void kokkos_graph_heat(const default_backend& be, view<double, 3> u, view<double, 3> scratch,
                              std::int64_t steps) {
  const auto submit = kokkos_graph([&](kokkos_node& last) {
    for (int step = 0; step < heat_steps_in_a_graph; ++step, std::swap(u, scratch))
      last = then_for(last, inner_points(u), kokkos_diffuse{plain_array(scratch), plain_array(u)});
  });
  for (; steps >= heat_steps_in_a_graph; steps -= heat_steps_in_a_graph) submit();
  kokkos_heat(be, u, scratch, steps);
}

struct kokkos_apply_matrix {
  const int *starts, *columns;
  const double *values, *p;
  double* ap;
  KOKKOS_FUNCTION void operator()(int i, double& total) const {
    const double product = cg::row_times(starts[i], starts[i + 1], columns, values, p);
    ap[i] = product;
    total += p[i] * product;
  }
};

struct kokkos_take_step {
  double *norm, *curvature, *p, *ap, *x, *r;
  KOKKOS_FUNCTION void operator()(int i, double& total) const {
    total += cg::take_step{}(point<1>(i), norm, curvature, p, ap, x, r);
  }
};

struct kokkos_turn_direction {
  double *norm, *next_norm, *r, *p;
  KOKKOS_FUNCTION void operator()(int i) const { cg::turn_direction{}(point<1>(i), norm, next_norm, r, p); }
};

/// The same fused kernels over plain pointers, with the scalars on the device and a check as seldom.
/// Kokkos has no events, so a check waits for the whole queue.
template <bool AsGraph>
int kokkos_cg(const default_backend& /*be*/, const cg::matrix& a, view<const double> rhs, view<double> solution,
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
  const kokkos_apply_matrix apply_matrix{a.row_starts.data(), a.columns.data(), a.values.data(), p, ap};
  const auto read_norm = [&] {
    double host = 0;
    Kokkos::deep_copy(space(), host, scalar(norm));
    space().fence();
    return host;
  };
  const auto converge = [&](int iterations_in_a_call, const auto& iterate) {
    const double goal = tolerance * tolerance * read_norm();
    int iterations = 0;
    do {
      iterate();
      iterations += iterations_in_a_call;
    } while (iterations % cg::iterations_between_checks != 0 ||
             (read_norm() > goal && iterations < cg::most_iterations));
    return iterations;
  };

  Kokkos::parallel_reduce(
      rows,
      KOKKOS_LAMBDA(int i, double& total) {
        x[i] = 0;
        r[i] = p[i] = b[i];
        total += b[i] * b[i];
      },
      scalar(norm));
  if constexpr (AsGraph) {
    const auto submit = kokkos_graph([&](kokkos_node& last) {
      for (int i = 0; i < cg_iterations_in_a_graph; ++i, std::swap(norm, next_norm)) {
        last = last.then_parallel_reduce(rows, apply_matrix, scalar(curvature))
                   .then_parallel_reduce(rows, kokkos_take_step{norm, curvature, p, ap, x, r}, scalar(next_norm))
                   .then_parallel_for(rows, kokkos_turn_direction{norm, next_norm, r, p});
      }
    });
    return converge(cg_iterations_in_a_graph, submit);
  } else {
    return converge(1, [&] {
      Kokkos::parallel_reduce(rows, apply_matrix, scalar(curvature));
      Kokkos::parallel_reduce(rows, kokkos_take_step{norm, curvature, p, ap, x, r}, scalar(next_norm));
      Kokkos::parallel_for(rows, kokkos_turn_direction{norm, next_norm, r, p});
      std::swap(norm, next_norm);
    });
  }
}

}  // namespace ki::bench
