// Division by a number that is fixed for a launch, as a multiplication and a shift.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/range.hpp>

namespace ki::detail {

/// Exact for dividends and divisors that leave the top bit of `U` clear.
template <std::unsigned_integral U>
class divider {
 public:
  divider() = default;
  explicit divider(U divisor)
      : negated_divisor_(-divisor),
        shift_(bits - 1 + static_cast<U>(std::bit_width(static_cast<U>(divisor - 1)))),
        multiplier_(static_cast<U>((wide{1} << shift_) / divisor + 1)) {}

  /// Leaves the quotient in `value` and returns the remainder.
  KI_INLINE U take_digit(U& value) const {
    // A shift of 128 bits is slow, so there only the upper half is shifted.
    const U quotient = bits == 32 ? static_cast<U>(wide{value} * multiplier_ >> shift_)
                                  : static_cast<U>(wide{value * 2} * multiplier_ >> bits) >> (shift_ - (bits - 1));
    const U remainder = value + quotient * negated_divisor_;
    value = quotient;
    return remainder;
  }

 private:
  static constexpr unsigned bits = 8 * sizeof(U);
  using wide = std::conditional_t<sizeof(U) == 4, std::uint64_t, compiler::uint128>;

  U negated_divisor_ = 0;
  U shift_ = bits - 1;
  U multiplier_ = 0;
};

/// Numbers the points of a range, x fastest. Their count leaves the top bit of `U` clear.
template <int Rank, std::unsigned_integral U = std::uint64_t>
class flat_range {
 public:
  explicit flat_range(const range<Rank>& box) : lower_(box.lower()), size_(box.size()) {
    for (int axis = 0; axis < Rank - 1 && size_ > 0; ++axis) {
      extents_[axis] = divider<U>(static_cast<U>(box.extent(axis)));
    }
  }

  KI_INLINE std::int64_t size() const { return size_; }

  KI_INLINE point<Rank> operator[](std::int64_t position) const {
    auto rest = static_cast<U>(position);
    point<Rank> at = lower_;
    for (int axis = 0; axis < Rank - 1; ++axis) at[axis] += static_cast<std::int64_t>(extents_[axis].take_digit(rest));
    at[Rank - 1] += static_cast<std::int64_t>(rest);
    return at;
  }

 private:
  point<Rank> lower_;
  std::int64_t size_;
  divider<U> extents_[Rank > 1 ? Rank - 1 : 1];
};

}  // namespace ki::detail
