// Points and half-open boxes of rank 1 to 6.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/error.hpp>
#include <string>
#include <utility>

namespace ki {

inline constexpr int max_rank = 6;

/// An integer of any type, or a `point<1>`.
template <class T>
concept Index = std::convertible_to<T, std::int64_t> && !std::floating_point<T>;

/// A position in an index space. `auto [i, j] = at;` unpacks it; `point<1>` converts to an integer.
template <int Rank>
struct point {
  static_assert(Rank >= 1 && Rank <= max_rank, "ki: a point, range or view has 1 to 6 axes");

  std::int64_t coordinates[Rank]{};

  constexpr point() = default;
  template <Index... I>
    requires(sizeof...(I) == Rank)
  KI_FUNCTION constexpr explicit(Rank == 1) point(I... values) : coordinates{static_cast<std::int64_t>(values)...} {}

  KI_INLINE constexpr std::int64_t& operator[](int axis) { return coordinates[axis]; }
  KI_INLINE constexpr std::int64_t operator[](int axis) const { return coordinates[axis]; }
  template <std::size_t Axis>
  KI_INLINE constexpr std::int64_t get() const {
    return coordinates[Axis];
  }
  KI_INLINE constexpr operator std::int64_t() const
    requires(Rank == 1)
  {
    return coordinates[0];
  }

  friend KI_INLINE constexpr point operator+(point left, const point& right) {
    for (int axis = 0; axis < Rank; ++axis) left[axis] += right[axis];
    return left;
  }
  friend KI_INLINE constexpr point operator-(point left, const point& right) {
    for (int axis = 0; axis < Rank; ++axis) left[axis] -= right[axis];
    return left;
  }
  template <std::integral I>
    requires(Rank > 1)
  friend KI_INLINE constexpr point operator*(I factor, point scaled) {
    for (int axis = 0; axis < Rank; ++axis) scaled[axis] *= static_cast<std::int64_t>(factor);
    return scaled;
  }
  friend KI_INLINE constexpr bool operator==(const point& left, const point& right) {
    bool equal = true;
    for (int axis = 0; axis < Rank; ++axis) equal = equal && left[axis] == right[axis];
    return equal;
  }
};

template <std::integral... I>
point(I...) -> point<sizeof...(I)>;

/// The point that is `length` on one axis and 0 on the others.
template <int Rank>
KI_INLINE constexpr point<Rank> unit(int axis, std::int64_t length = 1) {
  point<Rank> result;
  for (int other = 0; other < Rank; ++other) result[other] = other == axis ? length : 0;
  return result;
}

/// The indices from `begin` up to, and not including, `end`.
struct interval {
  std::int64_t begin;
  std::int64_t end;

  template <Index Begin, Index End>
  KI_FUNCTION constexpr interval(Begin first, End last)
      : begin(static_cast<std::int64_t>(first)), end(static_cast<std::int64_t>(last)) {}
  /// A bare count means `[0, count)`.
  template <std::integral Count>
  KI_FUNCTION constexpr interval(Count count) : interval(0, count) {}
};

/// The sides of a range on one axis, as the sign of the outward direction.
struct side {
  static constexpr int lower = -1;
  static constexpr int upper = 1;
};

/// A box of points: `ki::range{nx, ki::interval{-1, ny + 1}}`.
template <int Rank>
class range {
 public:
  static constexpr int rank = Rank;

  constexpr range() = default;
  template <std::convertible_to<interval>... Axes>
    requires(sizeof...(Axes) == Rank)
  KI_FUNCTION constexpr range(Axes... axes) : lower_(interval(axes).begin...), upper_(interval(axes).end...) {}
  /// From its corners. A template, so that bare braces, which could be taken for intervals, do not compile.
  template <std::same_as<point<Rank>> Corner>
  KI_FUNCTION constexpr range(const Corner& lower, const Corner& upper) : lower_(lower), upper_(upper) {}

  /// The first point.
  KI_INLINE constexpr const point<Rank>& lower() const { return lower_; }
  /// One past the last point, on every axis.
  KI_INLINE constexpr const point<Rank>& upper() const { return upper_; }
  KI_INLINE constexpr std::int64_t extent(int axis) const { return upper_[axis] - lower_[axis]; }

  KI_INLINE constexpr std::int64_t size() const {
    std::uint64_t points = 1;  // Unsigned, since huge extents may precede a zero.
    for (int axis = 0; axis < Rank; ++axis) points *= static_cast<std::uint64_t>(extent(axis));
    return static_cast<std::int64_t>(points);
  }

  KI_INLINE constexpr bool contains(const point<Rank>& at) const {
    bool inside = true;
    for (int axis = 0; axis < Rank; ++axis) inside = inside && at[axis] >= lower_[axis] && at[axis] < upper_[axis];
    return inside;
  }

  /// This range with `cells` more on every side; a negative number shrinks it.
  KI_FUNCTION constexpr range grow(std::int64_t cells) const {
    range grown = *this;
    for (int axis = 0; axis < Rank; ++axis) {
      grown.lower_[axis] -= cells;
      grown.upper_[axis] += cells;
    }
    return grown;
  }

  /// This range with another interval on one axis.
  KI_FUNCTION constexpr range with(int axis, interval indices) const {
    range changed = *this;
    changed.lower_[axis] = indices.begin;
    changed.upper_[axis] = indices.end;
    return changed;
  }

  /// The outermost layer of this range's own points: the upper one if `side` is positive.
  KI_FUNCTION constexpr range face(int axis, int side) const {
    if (extent(axis) <= 0) return *this;
    const std::int64_t layer = side > 0 ? upper_[axis] - 1 : lower_[axis];
    return with(axis, {layer, layer + 1});
  }

  friend KI_INLINE constexpr bool operator==(const range& left, const range& right) {
    return left.lower_ == right.lower_ && left.upper_ == right.upper_;
  }

 private:
  point<Rank> lower_;
  point<Rank> upper_;
};

template <std::convertible_to<interval>... Axes>
range(Axes...) -> range<sizeof...(Axes)>;
template <int Rank>
range(point<Rank>, point<Rank>) -> range<Rank>;

/// A `ki::range`, or a count or an interval that stands for one of rank 1.
template <class T>
concept RangeLike = requires(const T& value) { range{value}; };

template <RangeLike R>
using range_t = decltype(range{std::declval<const R&>()});

namespace detail {

template <int Rank>
[[gnu::cold, gnu::noinline]] text text_of(const point<Rank>& at) {
  text result;
  for (int axis = 0; axis < Rank; ++axis) result.add("%s%ld", axis == 0 ? "(" : ", ", at[axis]);
  result.add(")");
  return result;
}

template <int Rank>
[[gnu::cold, gnu::noinline]] text text_of(const range<Rank>& box) {
  text result;
  for (int axis = 0; axis < Rank; ++axis) {
    result.add("%s[%ld, %ld)", axis == 0 ? "" : " x ", box.lower()[axis], box.upper()[axis]);
  }
  return result;
}

/// The size of a range that a user gave, which may be reversed or too large to count.
template <int Rank>
std::int64_t checked_size(const range<Rank>& box) {
  std::int64_t points = 1;
  bool overflows = false;
  bool empty = false;
  for (int axis = 0; axis < Rank; ++axis) {
    const std::int64_t lower = box.lower()[axis];
    const std::int64_t upper = box.upper()[axis];
    if (upper < lower) refuse("axis %d of the range is reversed: it runs from %ld to %ld", axis, lower, upper);
    std::int64_t extent = 0;
    if (__builtin_sub_overflow(upper, lower, &extent)) {
      refuse("axis %d of the range, from %ld to %ld, has more than 2^63 - 1 points", axis, lower, upper);
    }
    overflows = __builtin_mul_overflow(points, extent, &points) || overflows;
    empty = empty || extent == 0;
  }
  if (overflows && !empty) refuse("the range has more than 2^63 - 1 points");
  return points;
}

template <std::integral T>
KI_INLINE constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor == 0 ? 0 : 1);
}

template <std::integral T>
KI_INLINE constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// By value, and so usable on constants in device code; they also spare users <algorithm>.
template <class T>
KI_INLINE constexpr T least(T left, std::type_identity_t<T> right) {
  return right < left ? right : left;
}

template <class T>
KI_INLINE constexpr T greatest(T left, std::type_identity_t<T> right) {
  return left < right ? right : left;
}

}  // namespace detail
}  // namespace ki

/// @cond
// NOLINTBEGIN(bugprone-std-namespace-modification): structured bindings need these
template <int Rank>
struct std::tuple_size<ki::point<Rank>> : std::integral_constant<std::size_t, Rank> {};

template <std::size_t Axis, int Rank>
struct std::tuple_element<Axis, ki::point<Rank>> {
  using type = std::int64_t;
};
// NOLINTEND(bugprone-std-namespace-modification)
/// @endcond
