// The one header that knows the compilers. A backend for another compiler defines
// KI_COMPILER_HEADER as a header of its own that supplies the same names.
#pragma once

#ifdef KI_COMPILER_HEADER
#include KI_COMPILER_HEADER
#else

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <type_traits>

#if defined(__NVCC__) && defined(__CUDACC__)
#define KI_NVCC 1
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1204
#error "KernelInterface needs nvcc 12.4 or later: older ones garble designated initializers in templates"
#endif
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "KernelInterface needs compute capability 7.0 or later: add -arch=native, or set CMAKE_CUDA_ARCHITECTURES"
#endif
#ifndef __CUDACC_EXTENDED_LAMBDA__
#error "KernelInterface needs nvcc's --extended-lambda flag: add it, or link the CMake target ki::cuda"
#endif
#ifndef __CUDACC_RELAXED_CONSTEXPR__
#error "KernelInterface needs nvcc's --expt-relaxed-constexpr flag: add it, or link the CMake target ki::cuda"
#endif
#endif

/// Marks a function that kernels call.
#if defined(KI_NVCC)
#define KI_FUNCTION __host__ __device__
#elif defined(__HIP__)
#define KI_FUNCTION __attribute__((host, device))
#else
#define KI_FUNCTION
#endif

/// Starts a kernel lambda, which captures by value.
#define KI_LAMBDA [=] KI_FUNCTION
/// Starts a kernel lambda in a member function; it copies `*this`.
#define KI_CLASS_LAMBDA [ =, *this ] KI_FUNCTION

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define KI_DEVICE_PASS 1
#define KI_INLINE KI_FUNCTION inline __attribute__((always_inline))
#define KI_FLATTEN
#define KI_UNROLL _Pragma("unroll")
#define KI_NO_UNROLL _Pragma("unroll 1")
#define KI_ASSUME(condition) __builtin_assume(condition)
#else
#define KI_INLINE KI_FUNCTION inline __attribute__((always_inline))
// A kernel that is not inlined into its loop is not vectorised.
#define KI_FLATTEN __attribute__((flatten))
#define KI_UNROLL
#define KI_NO_UNROLL
#define KI_ASSUME(condition) ((condition) ? void() : __builtin_unreachable())
#endif

/// Inlines a function that lies between a loop and the kernel that it calls. g++ is left to the loop's
/// `flatten`, which misses a kernel that is reached through an `always_inline` function.
#if defined(KI_DEVICE_PASS) || defined(__clang__)
#define KI_PASS_THROUGH __attribute__((always_inline))
#else
#define KI_PASS_THROUGH
#endif

/// One instance for the whole process, whatever visibility a shared library is built with.
#define KI_PROCESS_WIDE __attribute__((visibility("default")))

#ifdef __HIP__
// HIP's header declares this too, but may be included after a template that prints.
extern "C" __attribute__((device)) int printf(const char*, ...);
#endif

/// `printf` from a kernel. The format must be a string literal.
#define KI_PRINTF(...) static_cast<void>(::printf(__VA_ARGS__))

#if defined(__CUDA_ARCH__)
#define KI_TRAP() __trap()
#else
#define KI_TRAP() __builtin_trap()
#endif

namespace ki::compiler {

__extension__ using uint128 = unsigned __int128;

/// Under nvcc a KI_LAMBDA is its captures followed by one pointer, which only the host uses and
/// which makes every copy allocate.
template <class T>
inline constexpr bool is_wrapped_lambda =
#ifdef KI_NVCC
    __nv_is_extended_host_device_lambda_closure_type(T);
#else
    false;
#endif

template <class T>
inline constexpr bool is_stateless = is_wrapped_lambda<T> ? sizeof(T) == sizeof(void*) : std::is_empty_v<T>;

/// Only nvcc's device pass tells the truth about a type that holds a lambda.
template <class T>
inline constexpr bool copies_to_device =
#if defined(KI_NVCC) && !defined(KI_DEVICE_PASS)
    true;
#else
    std::is_trivially_copyable_v<T>;
#endif

/// Hides from nvcc where a 32-bit value came from. It then multiplies it in one widening instruction.
KI_INLINE std::int32_t opaque(std::int32_t value) {
#ifdef __CUDA_ARCH__
  asm("" : "+r"(value));
#endif
  return value;
}

/// Keeps nvcc from moving the loads before this into a later branch, where they would start late.
KI_INLINE void load_now() {
#ifdef __CUDA_ARCH__
  asm volatile("" ::: "memory");
#endif
}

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

#endif
