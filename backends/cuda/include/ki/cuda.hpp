// The CUDA backend: ki::gpu over the CUDA runtime.
#pragma once

#ifndef __CUDACC__
#error "<ki/cuda.hpp> needs nvcc: name the file .cu, or list it in CMake's ki_add_kernels"
#endif

#include <cuda_runtime.h>

#include <ki/gpu/backend.hpp>
#include <ki/gpu/code_object.hpp>
#include <ki/gpu/nvidia.hpp>

namespace ki::cuda {

#define KI_GPU(name) cuda##name
#define KI_GPU_PREFIX "cuda"
#include <ki/gpu/runtime_calls.inc>

struct runtime : gpu::nvidia::platform<common_calls> {
  static gpu::device_facts describe(int device) {
    gpu::device_facts facts = read_properties<cudaDeviceProp>(device);
    facts.info.limits = with_platform_limits(facts.info.limits, device);
    return facts;
  }

  static void* allocate_pinned(std::size_t bytes) {
    void* address = nullptr;
    check(cudaHostAlloc(&address, bytes, cudaHostAllocMapped | cudaHostAllocPortable), "cudaHostAlloc");
    return address;
  }
  static void free_pinned(void* address) noexcept { succeeded(cudaFreeHost(address)); }

#if CUDART_VERSION >= 12080  // The first runtime that loads code objects without the driver API.
  using module_handle = cudaLibrary_t;
  static module_handle load_module(const char* path) {
    module_handle loaded{};
    check(cudaLibraryLoadFromFile(&loaded, path, nullptr, nullptr, 0, nullptr, nullptr, 0), "cudaLibraryLoadFromFile");
    return loaded;
  }
  static void unload_module(module_handle loaded) noexcept { succeeded(cudaLibraryUnload(loaded)); }
  static const void* find_kernel(module_handle loaded, const char* symbol) {
    cudaKernel_t kernel{};
    const cudaError_t result = cudaLibraryGetKernel(&kernel, loaded, symbol);
    if (!succeeded(result) && result == cudaErrorSymbolNotFound) return nullptr;
    check(result, "cudaLibraryGetKernel");
    return kernel;
  }
#endif
};

using backend = gpu::backend<runtime>;
#if CUDART_VERSION >= 12080
using code_object = gpu::code_object<runtime>;
#endif

}  // namespace ki::cuda
