// Conjugate gradients on the 7-point Poisson matrix of a cube, assembled on the device.
#pragma once

#include <cstdint>
#include <ki/ki.hpp>
#include <utility>

namespace cg {

/// The entries from `first` to `end`, times a vector. A batch is read in two trips to memory, not two for each entry.
template <class Columns, class Values>
KI_FUNCTION double row_times(int first, int end, Columns columns, Values values, Values x) {
  constexpr int batch = 8;
  double sum = 0;
  for (; first < end; first += batch) {
    double weights[batch];
    double elements[batch];
    for (int i = 0; i < batch; ++i) {
      const bool exists = first + i < end;
      weights[i] = exists ? values[first + i] : 0;
      elements[i] = x[columns[exists ? first + i : first]];
    }
    ki::load_now();
    for (int i = 0; i < batch; ++i) sum += weights[i] * elements[i];
  }
  return sum;
}

struct matrix_view {
  ki::view<const int> row_starts;
  ki::view<const int> columns;
  ki::view<const double> values;

  KI_FUNCTION double times(std::int64_t row, ki::view<const double> x) const {
    return row_times(row_starts[row], row_starts[row + 1], columns, values, x);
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

/// For one value, a kernel is quicker than a copy.
struct assign {
  KI_FUNCTION void operator()(ki::point<1> i, ki::view<double> to, ki::view<const double> from) const {
    to[i] = from[i];
  }
};

inline constexpr int iterations_between_checks = 10;
inline constexpr int most_iterations = 5000;

/// Solves a x = b to a residual of `tolerance` times |b|, and returns the iterations taken.
template <ki::Backend B>
  requires ki::HasHostMemory<B>
int solve(const B& be, const matrix& a, ki::view<const double> b, ki::view<double> x, double tolerance) {
  const std::int64_t rows = a.rows();
  auto r = ki::allocate<double>(be, rows);
  auto p = ki::allocate<double>(be, rows);
  auto ap = ki::allocate<double>(be, rows);
  auto curvature = ki::allocate<double>(be, 1);
  ki::buffer<double> norms[] = {ki::allocate<double>(be, 1), ki::allocate<double>(be, 1)};
  auto norm_on_host = ki::allocate<double>(be, ki::memory_kind::pinned, 1);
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
  int iterations = 0;
  const auto iterate = [&] {
    iterate_twice.replay();
    iterations += 2;
  };
  // The host waits for an event, not for the queue, so the device never runs out of work.
  const auto read_norm_and_iterate = [&] {
    ki::for_each(be, 1, assign{}, norm_on_host, norms[0]);
    const auto arrival = ki::record_event(be);
    iterate();
    arrival.synchronize();
    return *norm_on_host.data();
  };
  const double goal = tolerance * tolerance * read_norm_and_iterate();
  do {
    while (iterations % iterations_between_checks != 0) iterate();
  } while (read_norm_and_iterate() > goal && iterations < most_iterations);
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
