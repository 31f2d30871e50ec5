// The faulty backend's own <ki/compiler.hpp>, with the faults that lie in atomics and printing.
// The emulator runs one work-item at a time, so plain accesses are atomic unless a fault says otherwise.
#pragma once

#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <type_traits>

#include "faults.hpp"
#include "memory_model.hpp"

#define KI_FUNCTION
#define KI_LAMBDA [=]
#define KI_CLASS_LAMBDA [ =, *this ]
#define KI_INLINE inline __attribute__((always_inline))
#define KI_FLATTEN
#define KI_PASS_THROUGH
#define KI_UNROLL
#define KI_NO_UNROLL
#define KI_ASSUME(condition) static_cast<void>(0)
#define KI_PROCESS_WIDE __attribute__((visibility("default")))
#define KI_PRINTF(...) ::faulty::compiler::print(__VA_ARGS__)
#define KI_TRAP() __builtin_trap()

namespace faulty::compiler {

__extension__ using uint128 = unsigned __int128;

template <class T>
inline constexpr bool is_wrapped_lambda = false;
template <class T>
inline constexpr bool is_stateless = std::is_empty_v<T>;
template <class T>
inline constexpr bool copies_to_device = std::is_trivially_copyable_v<T>;

inline std::int32_t opaque(std::int32_t value) { return value; }
inline void load_now() {
  if (is(fault::load_now_is_a_barrier)) first_barrier();
}

template <class... Values>
void print(const char* format, Values... values) {
  if (is(fault::printing_discarded)) return;
  std::printf(format, (is(fault::printed_integers_in_32_bits) ? through_32_bits(values) : values)...);
}

enum class rmw : std::uint8_t { exchange, add, min, max, bit_and, bit_or, bit_xor };

template <rmw Op, class T>
inline constexpr bool has_native_rmw = true;

template <class T>
using word_of = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

inline void fence(std::memory_order order) {
  if (is(fault::fence_only_stops_the_compiler)) return;
  memory_model::release(order);
  memory_model::acquire(order);
}

template <class T>
T atomic_load(const T* address, std::memory_order order) {
  memory_model::fetch(address, sizeof(T));
  const T value = *address;
  if (!is(fault::atomic_load_only_volatile)) memory_model::acquire(order);
  return value;
}

template <class T>
void atomic_store(T* address, T value, std::memory_order order) {
  if (!is(fault::atomic_store_only_volatile)) memory_model::release(order);
  *address = value;
  memory_model::write_through(address, sizeof(T));
}

/// Replaces the value with `change(value)`, and returns the one before.
template <class T, class Change>
T update(T* address, std::memory_order order, const Change& change) {
  if (!is(fault::updates_never_release)) memory_model::release(order);
  const bool reaches_device =
      !is(std::is_integral_v<T> ? fault::atomics_scoped_to_the_group : fault::float_atomics_scoped_to_the_group);
  if (reaches_device) memory_model::fetch(address, sizeof(T));
  T before = *address;
  if (is(fault::local_atomics_not_atomic) && !memory_model::is_global(address))
    before = std::bit_cast<T>(static_cast<word_of<T>>(memory_model::racing_load(address, sizeof(T))));
  *address = change(before);
  if (reaches_device) memory_model::write_through(address, sizeof(T));
  if (!is(fault::updates_never_acquire)) memory_model::acquire(order);
  return before;
}

template <class T>
bool atomic_compare_exchange(T* address, T& expected, T desired, std::memory_order order) {
  const auto matches = [wanted = expected](T found) {
    if (is(fault::compare_exchange_compares_floats)) return found == wanted;
    const auto difference = std::bit_cast<word_of<T>>(found) ^ std::bit_cast<word_of<T>>(wanted);
    return (is(fault::compare_exchange_compares_32_bits) ? difference & UINT32_MAX : difference) == 0;
  };
  if (is(fault::compare_exchange_always_relaxed)) order = std::memory_order_relaxed;
  const T before = update(address, order, [&](T found) { return matches(found) ? desired : found; });
  if (!is(fault::compare_exchange_keeps_expected)) expected = before;
  return matches(before);
}

template <class T>
bool is_less(T left, T right) {
  using as_signed = std::make_signed_t<word_of<T>>;
  if (is(std::is_integral_v<T> ? fault::unsigned_compared_as_signed : fault::floats_compared_as_integers))
    return std::bit_cast<as_signed>(left) < std::bit_cast<as_signed>(right);
  return left < right;
}

template <rmw Op, class T>
T combine(T held, T operand) {
  if constexpr (Op == rmw::min || Op == rmw::max) {
    if (std::isnan(operand)) return Op == rmw::min && is(fault::atomic_minimum_drops_nan) ? held : operand;
    return (Op == rmw::min ? is_less(operand, held) : is_less(held, operand)) && !std::isnan(held) ? operand : held;
  } else if constexpr (Op == rmw::exchange) {
    return operand;
  } else if constexpr (std::is_floating_point_v<T>) {
    return is(fault::doubles_added_as_floats) ? static_cast<float>(held + operand) : held + operand;
  } else if constexpr (Op == rmw::add) {
    const std::uint64_t sum = static_cast<std::uint64_t>(held) + static_cast<std::uint64_t>(operand);
    return static_cast<T>(is(fault::atomic_add_in_32_bits) ? sum & UINT32_MAX : sum);
  } else {
    return Op == rmw::bit_and ? held & operand : Op == rmw::bit_or ? held | operand : held ^ operand;
  }
}

template <rmw Op, class T>
T atomic_rmw(T* address, T operand, std::memory_order order) {
  const T before = update(address, order, [&](T held) { return combine<Op>(held, operand); });
  return Op != rmw::exchange && is(fault::updates_return_the_new_value) ? *address : before;
}

inline void store_for_host(std::uint64_t* address, std::uint64_t value) {
  // Its readers come before the second of two 32-bit stores.
  if (is(fault::wide_stores_tear)) value = (value & ~std::uint64_t{UINT32_MAX}) | (*address & UINT32_MAX);
  atomic_store(address, value, std::memory_order_relaxed);
}

}  // namespace faulty::compiler

namespace ki {
namespace compiler = faulty::compiler;
}  // namespace ki
