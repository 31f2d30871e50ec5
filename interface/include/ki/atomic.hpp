// Atomic operations on global and local memory, in every kind of kernel.
#pragma once

#include <atomic>
#include <concepts>
#include <ki/compiler.hpp>
#include <ki/operations.hpp>
#include <type_traits>

namespace ki {

/// A 32- or 64-bit integer, `float` or `double`.
template <class T>
concept AtomicValue = std::is_arithmetic_v<T> && !std::is_const_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// `std::atomic_ref` for kernels, with `fetch_min` and `fetch_max`. It is atomic among all
/// work-items of the device.
template <AtomicValue T>
class atomic_ref {
  using order = std::memory_order;
  using rmw = compiler::rmw;

 public:
  using value_type = T;

  KI_INLINE explicit atomic_ref(T& target) : address_(&target) {}
  atomic_ref(const atomic_ref&) = default;
  atomic_ref& operator=(const atomic_ref&) = delete;

  KI_INLINE T load(order how = order::seq_cst) const { return compiler::atomic_load(address_, how); }
  KI_INLINE void store(T value, order how = order::seq_cst) const { compiler::atomic_store(address_, value, how); }
  KI_INLINE T exchange(T value, order how = order::seq_cst) const { return update<rmw::exchange>(value, how); }

  /// Compares bits, so a NaN can be replaced.
  KI_INLINE bool compare_exchange_strong(T& expected, T desired, order how = order::seq_cst) const {
    return compiler::atomic_compare_exchange(address_, expected, desired, how);
  }
  KI_INLINE bool compare_exchange_strong(T& expected, T desired, order on_success, order on_failure) const {
    return compare_exchange_strong(expected, desired, on_failure == order::relaxed ? on_success : order::seq_cst);
  }
  template <std::same_as<order>... Orders>
  KI_INLINE bool compare_exchange_weak(T& expected, T desired, Orders... how) const {
    return compare_exchange_strong(expected, desired, how...);
  }

  KI_INLINE T fetch_add(T value, order how = order::seq_cst) const { return update<rmw::add>(value, how); }
  KI_INLINE T fetch_sub(T value, order how = order::seq_cst) const { return fetch_add(negated(value), how); }
  /// A NaN wins, as in `ki::minimum`.
  KI_INLINE T fetch_min(T value, order how = order::seq_cst) const { return update<rmw::min>(value, how); }
  KI_INLINE T fetch_max(T value, order how = order::seq_cst) const { return update<rmw::max>(value, how); }
  KI_INLINE T fetch_and(T value, order how = order::seq_cst) const
    requires std::integral<T>
  {
    return update<rmw::bit_and>(value, how);
  }
  KI_INLINE T fetch_or(T value, order how = order::seq_cst) const
    requires std::integral<T>
  {
    return update<rmw::bit_or>(value, how);
  }
  KI_INLINE T fetch_xor(T value, order how = order::seq_cst) const
    requires std::integral<T>
  {
    return update<rmw::bit_xor>(value, how);
  }

  KI_INLINE operator T() const { return load(); }
  KI_INLINE T operator=(T value) const {  // NOLINT(misc-unconventional-assign-operator): as std::atomic_ref
    store(value);
    return value;
  }
  KI_INLINE T operator+=(T value) const { return wrapping_sum(fetch_add(value), value); }
  KI_INLINE T operator-=(T value) const { return *this += negated(value); }
  KI_INLINE T operator&=(T value) const { return fetch_and(value) & value; }
  KI_INLINE T operator|=(T value) const { return fetch_or(value) | value; }
  KI_INLINE T operator^=(T value) const { return fetch_xor(value) ^ value; }
  KI_INLINE T operator++() const { return *this += 1; }
  KI_INLINE T operator--() const { return *this -= 1; }
  KI_INLINE T operator++(int) const { return fetch_add(1); }
  KI_INLINE T operator--(int) const { return fetch_sub(1); }

 private:
  using wrapping = typename std::conditional_t<std::integral<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
  KI_INLINE static T negated(T value) { return static_cast<T>(wrapping{0} - static_cast<wrapping>(value)); }
  KI_INLINE static T wrapping_sum(T left, T right) {
    return static_cast<T>(static_cast<wrapping>(left) + static_cast<wrapping>(right));
  }

  template <rmw Op>
  KI_INLINE T update(T value, order how) const {
    if constexpr (compiler::has_native_rmw<Op, T>) {
      return compiler::atomic_rmw<Op>(address_, value, how);
    } else {
      for (T seen = load(order::relaxed);;) {
        T desired = value;
        if constexpr (Op == rmw::add) desired = seen + value;
        if constexpr (Op == rmw::min) desired = minimum{}(seen, value);
        if constexpr (Op == rmw::max) desired = maximum{}(seen, value);
        if constexpr (Op == rmw::bit_and) desired = seen & value;
        if constexpr (Op == rmw::bit_or) desired = seen | value;
        if constexpr (Op == rmw::bit_xor) desired = seen ^ value;
        if (compare_exchange_strong(seen, desired, how)) return seen;
      }
    }
  }

  T* address_;
};

/// A relaxed add, for scatters and counters. Returns the value before it.
template <AtomicValue T>
KI_INLINE T atomic_add(T& target, std::type_identity_t<T> value) {
  return atomic_ref<T>(target).fetch_add(value, std::memory_order_relaxed);
}

/// `std::atomic_thread_fence` among the work-items of the device.
KI_INLINE void atomic_fence(std::memory_order order = std::memory_order_seq_cst) { compiler::fence(order); }

}  // namespace ki
