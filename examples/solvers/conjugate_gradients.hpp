// Conjugate gradients on the 7-point Poisson matrix of a cube, assembled on the device.
#pragma once

#include <cstdint>
#include <ki/ki.hpp>
#include <utility>

namespace cg {

struct matrix_view {
  ki::view<const int> row_starts;
  ki::view<const int> columns;
  ki::view<const double> values;

  KI_FUNCTION double times(std::int64_t row, ki::view<const double> x) const {
    double sum = 0;
    for (int entry = row_starts[row]; entry < row_starts[row + 1]; ++entry) sum += values[entry] * x[columns[entry]];
    return sum;
  }
};

/// In compressed rows. A kernel receives it as a `matrix_view`.
struct matrix {
  ki::buffer<int> row_starts;
  ki::buffer<int> columns;
  ki::buffer<double> values;

  std::int64_t rows() const { return row_starts.size() - 1; }
  template <class Convert>
  matrix_view kernel_argument(const Convert& convert) const {
    return {convert(row_starts), convert(columns), convert(values)};
  }
};

/// Calls `visit(column, value)` for each entry of a row, and returns their number.
template <class Visit>
KI_FUNCTION int for_entries(int row, int n, const Visit& visit) {
  int count = 1;
  visit(row, 6.0);
  for (int axis = 0, stride = 1; axis < 3; ++axis, stride *= n) {
    for (const int side : {ki::side::lower, ki::side::upper}) {
      const int neighbour = row / stride % n + side;
      if (neighbour < 0 || neighbour == n) continue;
      visit(row + side * stride, -1.0);
      ++count;
    }
  }
  return count;
}

template <ki::Backend B>
matrix assemble(const B& be, int n) {
  const int rows = n * n * n;
  auto starts = ki::allocate<int>(be, rows + 1);
  const ki::view<int> total = starts.subview(ki::interval{rows, rows + 1});
  ki::exclusive_scan(
      be, ki::with_total(starts, total), rows, 0, ki::plus{},
      KI_LAMBDA(ki::point<1> row) { return for_entries(static_cast<int>(row), n, [](int, double) {}); });
  const int entries = ki::to_host(be, total)[0];
  matrix a{std::move(starts), ki::allocate<int>(be, entries), ki::allocate<double>(be, entries)};
  ki::for_each(
      be, rows,
      KI_LAMBDA(ki::point<1> row, ki::view<const int> first, ki::view<int> columns, ki::view<double> values) {
        int entry = first[row];
        for_entries(static_cast<int>(row), n, [&](int column, double value) {
          columns[entry] = column;
          values[entry++] = value;
        });
      },
      a.row_starts, a.columns, a.values);
  return a;
}

/// Both are zero once the solution is exact. What the caller has read travels with them, in one trip to memory.
KI_FUNCTION inline double ratio(double top, double bottom) {
  ki::load_now();
  return top / (bottom > 0 ? bottom : 1);
}

// The three kernels of an iteration. Their scalars stay on the device, so it needs no wait.
struct apply_matrix {
  KI_FUNCTION double operator()(ki::point<1> i, matrix_view a, ki::view<const double> p, ki::view<double> ap) const {
    const double product = a.times(i, p);
    ap[i] = product;
    return p[i] * product;
  }
};

/// This and the next are generic in their arrays, so that the benchmarks can run the same bodies elsewhere.
struct take_step {
  template <class Array>
  KI_FUNCTION double operator()(ki::point<1> i, const double* norm, const double* curvature, Array p, Array ap, Array x,
                                Array r) const {
    const double position = x[i];
    const double direction = p[i];
    const double product = ap[i];
    double residual = r[i];
    const double length = ratio(*norm, *curvature);
    residual -= length * product;
    x[i] = position + length * direction;
    r[i] = residual;
    return residual * residual;
  }
};

struct turn_direction {
  template <class Array>
  KI_FUNCTION void operator()(ki::point<1> i, Array norm, Array next_norm, Array r, Array p) const {
    const double residual = r[i];
    const double direction = p[i];
    p[i] = residual + ratio(next_norm[0], norm[0]) * direction;
  }
};

struct start_from_zero {
  KI_FUNCTION double operator()(ki::point<1> i, ki::view<const double> b, ki::view<double> x, ki::view<double> r,
                                ki::view<double> p) const {
    x[i] = 0;
    r[i] = p[i] = b[i];
    return b[i] * b[i];
  }
};

struct element {
  KI_FUNCTION double operator()(ki::point<1> i, ki::view<const double> v) const { return v[i]; }
};

inline constexpr int iterations_between_checks = 10;
inline constexpr int most_iterations = 5000;

/// Solves a x = b to a residual of `tolerance` times |b|, and returns the iterations taken.
template <ki::Backend B>
int solve(const B& be, const matrix& a, ki::view<const double> b, ki::view<double> x, double tolerance) {
  const std::int64_t rows = a.rows();
  auto r = ki::allocate<double>(be, rows);
  auto p = ki::allocate<double>(be, rows);
  auto ap = ki::allocate<double>(be, rows);
  auto curvature = ki::allocate<double>(be, 1);
  ki::buffer<double> norms[] = {ki::allocate<double>(be, 1), ki::allocate<double>(be, 1)};
  // Quicker than a copy to the host.
  const auto read_norm = [&] { return ki::reduce(be, 1, 0.0, ki::plus{}, element{}, norms[0]); };
  ki::reduce_into(be, norms[0], rows, 0.0, ki::plus{}, start_from_zero{}, b, x, r, p);

  // After two iterations the norms are back in their places.
  const auto iterate_twice = ki::capture(be, [&] {
    for (int i = 0; i < 2; ++i) {
      ki::buffer<double>& norm = norms[i % 2];
      ki::buffer<double>& next_norm = norms[1 - i % 2];
      ki::reduce_into(be, curvature, rows, 0.0, ki::plus{}, apply_matrix{}, a, p, ap);
      ki::reduce_into(be, next_norm, rows, 0.0, ki::plus{}, take_step{}, norm.data(), curvature.data(), p, ap, x, r);
      ki::for_each(be, rows, turn_direction{}, norm, next_norm, r, p);
    }
  });
  const double goal = tolerance * tolerance * read_norm();
  int iterations = 0;
  do {
    iterate_twice.replay();
    iterations += 2;
  } while (iterations % iterations_between_checks != 0 || (read_norm() > goal && iterations < most_iterations));
  return iterations;
}

/// |b - a x|^2.
template <ki::Backend B>
double squared_residual(const B& be, const matrix& a, ki::view<const double> b, ki::view<const double> x) {
  return ki::reduce(
      be, a.rows(), 0.0, ki::plus{},
      KI_LAMBDA(ki::point<1> i, matrix_view m) {
        const double residual = b[i] - m.times(i, x);
        return residual * residual;
      },
      a);
}

}  // namespace cg
