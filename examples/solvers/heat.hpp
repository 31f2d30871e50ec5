// The heat equation in a unit cube held at 0, by explicit steps.
#pragma once

#include <cmath>
#include <cstdint>
#include <ki/ki.hpp>
#include <numbers>

namespace heat {

/// The time step over the square of the spacing; stable up to 1/6.
inline constexpr double courant = 0.125;

/// Generic in its arrays, so that the benchmarks can run the same body elsewhere.
struct diffuse {
  template <class Out, class In>
  KI_FUNCTION void operator()(ki::point<3> at, Out next, In u) const {
    const auto [i, j, k] = at;
    const double around =
        u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1);
    next(i, j, k) = (1 - 6 * courant) * u(i, j, k) + courant * around;
  }
};

/// The slowest mode of a cube with `n` inner points on each axis, after some steps.
KI_FUNCTION inline double exact(ki::point<3> at, std::int64_t n, std::int64_t steps) {
  const double angle = std::numbers::pi / static_cast<double>(n + 1);
  double value = std::exp(-3 * angle * angle * courant * static_cast<double>(steps));
  for (int axis = 0; axis < 3; ++axis) value *= std::sin(angle * static_cast<double>(at[axis] + 1));
  return value;
}

/// The field at time 0 over some inner points, inside one layer of cells that are 0.
template <ki::Backend B>
ki::buffer<double, 3> initial_field(const B& be, const ki::range<3>& inner, std::int64_t n) {
  auto u = ki::zeros<double>(be, inner.grow(1));
  ki::for_each(be, inner, KI_LAMBDA(ki::point<3> at, ki::view<double, 3> field) { field[at] = exact(at, n, 0); }, u);
  return u;
}

/// Takes an even number of steps, which leaves the field in `u`.
template <ki::Backend B>
void advance(const B& be, ki::view<double, 3> u, ki::view<double, 3> scratch, std::int64_t steps) {
  const ki::range<3> inner = u.range().grow(-1);
  ki::repeat(be, steps / 2, ki::stage(inner, diffuse{}, scratch, u), ki::stage(inner, diffuse{}, u, scratch));
}

/// The largest distance from the exact solution.
template <ki::Backend B>
double error(const B& be, ki::view<const double, 3> u, std::int64_t n, std::int64_t steps) {
  return ki::reduce(
      be, u.range().grow(-1), 0.0, ki::maximum{},
      KI_LAMBDA(ki::point<3> at) { return std::abs(u[at] - exact(at, n, steps)); });
}

/// Above the scheme's own error, which is of second order in the spacing.
inline double tolerance(std::int64_t n, std::int64_t steps) {
  const double angle = std::numbers::pi / static_cast<double>(n + 1);
  return 3 * courant * static_cast<double>(steps) * std::pow(angle, 4) / 4;
}

}  // namespace heat
