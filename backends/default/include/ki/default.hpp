// ki::default_backend: the one that this file is being compiled for.
// CMake's ki_add_kernels chooses it; without CMake it follows from the compiler.
#pragma once

#include <ki/ki.hpp>

#if !defined(KI_DEFAULT_CPU) && !defined(KI_DEFAULT_EMULATOR) && !defined(KI_DEFAULT_HIP) && !defined(KI_DEFAULT_CUDA)
#if defined(__HIP__) || defined(__HIP_PLATFORM_NVIDIA__)
#define KI_DEFAULT_HIP
#elif defined(__CUDACC__)
#define KI_DEFAULT_CUDA
#endif
#endif

#if defined(KI_DEFAULT_HIP)
#include <ki/hip.hpp>
#define KI_DEFAULT_NAMESPACE hip
#elif defined(KI_DEFAULT_CUDA)
#include <ki/cuda.hpp>
#define KI_DEFAULT_NAMESPACE cuda
#elif defined(KI_DEFAULT_EMULATOR)
#include <ki/emulator.hpp>
#define KI_DEFAULT_NAMESPACE emulator
#else
#include <ki/cpu.hpp>
#define KI_DEFAULT_NAMESPACE cpu
#endif

namespace ki {
using default_backend = KI_DEFAULT_NAMESPACE::backend;
}  // namespace ki

#undef KI_DEFAULT_NAMESPACE
