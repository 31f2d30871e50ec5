// Operations for reductions, scans and collectives.
#pragma once

#include <ki/compiler.hpp>
#include <type_traits>

namespace ki {
namespace detail {

template <class T>
KI_INLINE constexpr bool is_nan([[maybe_unused]] const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value != value;  // NOLINT(misc-redundant-expression)
  } else {
    return false;
  }
}

}  // namespace detail

/// A callable that combines two values of `T` into one.
template <class Op, class T>
concept Operation = std::is_invocable_r_v<T, const Op&, const T&, const T&>;

struct plus {
  template <class T>
  KI_INLINE constexpr T operator()(const T& left, const T& right) const {
    return static_cast<T>(left + right);
  }
};

/// The lesser value; a NaN wins.
struct minimum {
  template <class T>
  KI_INLINE constexpr T operator()(const T& left, const T& right) const {
    return right < left || detail::is_nan(right) ? right : left;
  }
};

/// The greater value; a NaN wins.
struct maximum {
  template <class T>
  KI_INLINE constexpr T operator()(const T& left, const T& right) const {
    return left < right || detail::is_nan(right) ? right : left;
  }
};

}  // namespace ki
