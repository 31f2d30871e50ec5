// Atomics and fences in each compiler's own words. Part of <ki/compiler.hpp>, which is the one to include.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

namespace ki::compiler {

enum class rmw : std::uint8_t { exchange, add, min, max, bit_and, bit_or, bit_xor };

/// Whether `atomic_rmw` has the operation; the rest are built on `atomic_compare_exchange`. AMD's other
/// instructions may do nothing in pinned or unified memory, since PCIe has only add, exchange and that.
template <rmw Op, class T>
inline constexpr bool has_native_rmw =
#if defined(__CUDA_ARCH__)
    std::is_integral_v<T> || Op == rmw::add;
#elif defined(KI_DEVICE_PASS)
    Op == rmw::add || (std::is_integral_v<T> && Op == rmw::exchange);
#else
    std::is_integral_v<T> && (Op == rmw::add || Op == rmw::exchange);
#endif

#if defined(__CUDA_ARCH__)

// CUDA's atomic functions are relaxed; fences on either side give the stronger orders.
KI_INLINE void fence(std::memory_order order) {
  if (order != std::memory_order_relaxed) __threadfence();
}
KI_INLINE void fence_before(std::memory_order order) {
  if (order != std::memory_order_acquire && order != std::memory_order_consume) fence(order);
}
KI_INLINE void fence_after(std::memory_order order) {
  if (order != std::memory_order_release) fence(order);
}
template <class T>
using native_unsigned = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

template <class T>
KI_INLINE T atomic_load(const T* address, std::memory_order order) {
  fence_before(order);
  const T value = *static_cast<const volatile T*>(address);
  fence_after(order);
  return value;
}
template <class T>
KI_INLINE void atomic_store(T* address, T value, std::memory_order order) {
  fence_before(order);
  *static_cast<volatile T*>(address) = value;
}
template <class T>
KI_INLINE bool atomic_compare_exchange(T* address, T& expected, T desired, std::memory_order order) {
  using word = native_unsigned<T>;
  const word wanted = __builtin_bit_cast(word, expected);
  fence_before(order);
  const word found = atomicCAS(reinterpret_cast<word*>(address), wanted, __builtin_bit_cast(word, desired));
  fence_after(order);
  expected = __builtin_bit_cast(T, found);
  return found == wanted;
}
template <rmw Op, class T>
KI_INLINE T atomic_rmw(T* address, T operand, std::memory_order order) {
  constexpr bool compares_signed = std::is_signed_v<T> && (Op == rmw::min || Op == rmw::max);
  using integer = std::conditional_t<compares_signed, std::make_signed_t<native_unsigned<T> >, native_unsigned<T> >;
  using native = std::conditional_t<std::is_integral_v<T>, integer, T>;
  auto* target = reinterpret_cast<native*>(address);
  auto value = static_cast<native>(operand);
  fence_before(order);
  if constexpr (Op == rmw::exchange) value = atomicExch(target, value);
  if constexpr (Op == rmw::add) value = atomicAdd(target, value);
  if constexpr (Op == rmw::min) value = atomicMin(target, value);
  if constexpr (Op == rmw::max) value = atomicMax(target, value);
  if constexpr (Op == rmw::bit_and) value = atomicAnd(target, value);
  if constexpr (Op == rmw::bit_or) value = atomicOr(target, value);
  if constexpr (Op == rmw::bit_xor) value = atomicXor(target, value);
  fence_after(order);
  return static_cast<T>(value);
}
/// A relaxed store that the host sees while the kernel still runs.
KI_INLINE void store_for_host(std::uint64_t* address, std::uint64_t value) {
  *static_cast<volatile std::uint64_t*>(address) = value;
}

#else

#if !defined(KI_DEVICE_PASS)
#define KI_ATOMIC(hip_name, name, ...) __atomic_##name(__VA_ARGS__)
#elif defined(__MEMORY_SCOPE_DEVICE)  // These replace HIP's own, which are deprecated.
#define KI_ATOMIC(hip_name, name, ...) __scoped_atomic_##name(__VA_ARGS__, __MEMORY_SCOPE_DEVICE)
#else
#define KI_ATOMIC(hip_name, name, ...) __hip_atomic_##hip_name(__VA_ARGS__, __HIP_MEMORY_SCOPE_AGENT)
#endif

// Without it, clang assumes device memory, and picks instructions that do nothing in pinned or unified memory.
#define KI_IN_ANY_MEMORY
#ifdef __HIP_DEVICE_COMPILE__
#if __has_extension(clang_atomic_attributes)
#undef KI_IN_ANY_MEMORY
#define KI_IN_ANY_MEMORY [[clang::atomic(fine_grained_memory, remote_memory)]]
#endif
#endif

KI_INLINE void fence(std::memory_order order) {
  if (order == std::memory_order_relaxed) return;
#ifdef KI_DEVICE_PASS
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
#else
  std::atomic_thread_fence(order);
#endif
}
template <class T>
using word_of [[gnu::may_alias]] = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T>
KI_INLINE T atomic_load(const T* address, std::memory_order order) {
  const auto* word = reinterpret_cast<const word_of<T>*>(address);
  return __builtin_bit_cast(T, KI_ATOMIC(load, load_n, word, static_cast<int>(order)));
}
template <class T>
KI_INLINE void atomic_store(T* address, T value, std::memory_order order) {
  auto* word = reinterpret_cast<word_of<T>*>(address);
  KI_ATOMIC(store, store_n, word, __builtin_bit_cast(word_of<T>, value), static_cast<int>(order));
}
template <class T>
KI_INLINE bool atomic_compare_exchange(T* address, T& expected, T desired, std::memory_order order) {
  const int on_success = static_cast<int>(order);
  const int on_failure = order == std::memory_order_release   ? __ATOMIC_RELAXED
                         : order == std::memory_order_acq_rel ? __ATOMIC_ACQUIRE
                                                              : on_success;
  auto* word = reinterpret_cast<word_of<T>*>(address);
  auto found = __builtin_bit_cast(word_of<T>, expected);
  const auto wanted = __builtin_bit_cast(word_of<T>, desired);
#if defined(KI_DEVICE_PASS) && !defined(__MEMORY_SCOPE_DEVICE)
  const bool done = KI_ATOMIC(compare_exchange_strong, , word, &found, wanted, on_success, on_failure);
#else
  const bool done = KI_ATOMIC(, compare_exchange_n, word, &found, wanted, false, on_success, on_failure);
#endif
  expected = __builtin_bit_cast(T, found);
  return done;
}
template <rmw Op, class T>
KI_INLINE T atomic_rmw(T* address, T value, std::memory_order memory_order) {
  const int order = static_cast<int>(memory_order);
  KI_IN_ANY_MEMORY {
    if constexpr (Op == rmw::exchange) value = KI_ATOMIC(exchange, exchange_n, address, value, order);
    if constexpr (Op == rmw::add) value = KI_ATOMIC(fetch_add, fetch_add, address, value, order);
  }
  return value;
}
/// A relaxed store that the host sees while the kernel still runs.
KI_INLINE void store_for_host(std::uint64_t* address, std::uint64_t value) {
  __atomic_store_n(address, value, __ATOMIC_RELAXED);
}
#undef KI_ATOMIC
#undef KI_IN_ANY_MEMORY

#endif

}  // namespace ki::compiler
