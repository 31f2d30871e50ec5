// Included first, it lets clang-tidy read the library as nvcc does, while the vendor's headers still see clang.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc's own names
#define __NVCC__
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_EXTENDED_LAMBDA__
#define __CUDACC_RELAXED_CONSTEXPR__
#define __nv_is_extended_host_device_lambda_closure_type(T) false
// NOLINTEND(bugprone-reserved-identifier)
#include <ki/compiler.hpp>
#undef __NVCC__
#undef __CUDACC_VER_MAJOR__
#undef __CUDACC_EXTENDED_LAMBDA__
#undef __CUDACC_RELAXED_CONSTEXPR__
