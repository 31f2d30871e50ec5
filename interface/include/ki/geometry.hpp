// The plain data of a launch: what is asked for, and what is chosen.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/error.hpp>
#include <utility>

namespace ki {

/// An id or a size on three axes.
template <std::integral T>
struct basic_index3 {
  T x = 0;
  T y = 0;
  T z = 0;

  KI_INLINE constexpr T& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  KI_INLINE constexpr T operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  /// The product of the three.
  KI_INLINE constexpr T count() const { return x == 0 || y == 0 || z == 0 ? 0 : x * y * z; }

  friend KI_INLINE constexpr bool operator==(const basic_index3& left, const basic_index3& right) {
    return left.x == right.x && left.y == right.y && left.z == right.z;
  }
};

using index3 = basic_index3<std::int64_t>;

template <std::integral To, std::integral From>
KI_INLINE constexpr basic_index3<To> index_cast(const basic_index3<From>& from) {
  return {static_cast<To>(from.x), static_cast<To>(from.y), static_cast<To>(from.z)};
}

/// An optional size: an integer, one to three in braces, or a `std::array`. Missing axes are 1.
class launch_size {
 public:
  constexpr launch_size() = default;
  constexpr launch_size(const index3& size) : size_(size), given_(true) {}
  template <std::integral First, std::integral... Rest>
  constexpr launch_size(First first, Rest... rest) : given_(true) {
    static_assert(sizeof...(Rest) < 3, "ki: a launch has at most three dimensions; ki::for_each takes up to six");
    int axis = 0;
    size_[axis] = static_cast<std::int64_t>(first);
    ((size_[++axis] = static_cast<std::int64_t>(rest)), ...);
  }
  template <std::integral T, std::size_t Axes>
  constexpr launch_size(const std::array<T, Axes>& size) : launch_size(size, std::make_index_sequence<Axes>()) {}

  constexpr explicit operator bool() const { return given_; }
  /// The size, or ones if none was given.
  constexpr const index3& operator*() const { return size_; }
  friend constexpr bool operator==(const launch_size&, const launch_size&) = default;

 private:
  template <class Array, std::size_t... Axis>
  constexpr launch_size(const Array& size, std::index_sequence<Axis...> /*axes*/) : launch_size(size[Axis]...) {}

  index3 size_{1, 1, 1};
  bool given_ = false;
};

/// An upper bound of any integer type; by default there is none.
struct launch_cap {
  std::int64_t value = INT64_MAX;

  constexpr launch_cap() = default;
  template <std::integral T>
  constexpr launch_cap(T cap) : value(std::cmp_less(+cap, INT64_MAX) ? static_cast<std::int64_t>(cap) : INT64_MAX) {}
  friend constexpr bool operator==(const launch_cap&, const launch_cap&) = default;
};

/// What a launch asks for. Every member is optional.
struct launch_options {
  launch_size ndrange{};             ///< Work-items on each axis.
  launch_size num_groups{};          ///< Groups on each axis, in place of `ndrange`.
  launch_size work_group_size{};     ///< Never altered; chosen from occupancy if left out.
  launch_cap max_work_group_size{};  ///< The most work-items in a group.

  friend constexpr bool operator==(const launch_options&, const launch_options&) = default;
};

/// A size in `ki::attributes`; an x of 0 means none. nvcc needs it to be a plain aggregate.
struct static_size {
  std::int64_t x = 0;
  std::int64_t y = 1;
  std::int64_t z = 1;

  KI_INLINE constexpr explicit operator bool() const { return x != 0; }
  KI_INLINE constexpr index3 operator*() const { return {x, y, z}; }
};

/// Promises about every launch of a kernel, which reach its compiled code.
struct attributes {
  static_size required_work_group_size{};
  std::int64_t max_work_group_size = 0;
  static_size max_num_groups{};

  /// The most work-items that a group can have, or 0 if neither attribute bounds it.
  KI_INLINE constexpr std::int64_t group_bound() const {
    return required_work_group_size ? (*required_work_group_size).count() : max_work_group_size;
  }
};

/// What a launch runs.
struct geometry {
  index3 ndrange;
  index3 num_groups;
  index3 work_group_size;
  std::size_t local_bytes = 0;  ///< Local memory that the arguments take in each group.

  friend constexpr bool operator==(const geometry&, const geometry&) = default;
};

/// One dispatch, as a backend receives it: not empty, and within every limit that it reports.
struct grid {
  index3 num_groups;
  index3 work_group_size;
  std::size_t local_bytes = 0;
};

namespace detail {

[[gnu::cold, gnu::noinline]] inline text text_of(const index3& size) {
  return format("(%ld, %ld, %ld)", size.x, size.y, size.z);
}

}  // namespace detail
}  // namespace ki
