// All that differs between compilers. A backend for another compiler defines
// KI_COMPILER_HEADER as a header of its own that supplies the same names.
#pragma once

#ifdef KI_COMPILER_HEADER
#include KI_COMPILER_HEADER
#else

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
#define KI_FLATTEN
#define KI_UNROLL _Pragma("unroll")
#define KI_NO_UNROLL _Pragma("unroll 1")
#define KI_ASSUME(condition) __builtin_assume(condition)
#else
// A kernel that is not inlined into its loop is not vectorised.
#define KI_FLATTEN __attribute__((flatten))
#define KI_UNROLL
#define KI_NO_UNROLL
#define KI_ASSUME(condition) ((condition) ? void() : __builtin_unreachable())
#endif

// Unoptimised host code only builds slower, and takes more stack, if it is inlined.
#if defined(KI_DEVICE_PASS) || defined(__OPTIMIZE__)
#define KI_INLINE KI_FUNCTION inline __attribute__((always_inline))
#else
#define KI_INLINE KI_FUNCTION inline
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

}  // namespace ki::compiler

#include <ki/compiler/atomics.hpp>

#endif
