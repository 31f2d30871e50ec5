// The HIP backend: ki::gpu over the HIP runtime, on AMD's platform or NVIDIA's.
#pragma once

#if !defined(__HIP__) && !defined(__CUDACC__)
#error "<ki/hip.hpp> needs a HIP compiler: use hipcc, or list the file in CMake's ki_add_kernels"
#endif

#include <hip/hip_runtime.h>

#include <ki/gpu/backend.hpp>
#include <ki/gpu/code_object.hpp>
#ifdef __HIP__
#include <ki/gpu/amd.hpp>
#else
#include <ki/gpu/nvidia.hpp>
#endif

namespace ki::hip {

#define KI_GPU(name) hip##name
#define KI_GPU_PREFIX "hip"
#include <ki/gpu/runtime_calls.inc>

#ifdef __HIP__
using platform = gpu::amd::platform<common_calls>;
#else
using platform = gpu::nvidia::platform<common_calls>;
#endif

struct runtime : platform {
  static gpu::device_facts describe(int device) {
    gpu::device_facts facts = read_properties<hipDeviceProp_t>(device);
    facts.info.limits = with_platform_limits(facts.info.limits, device);
    return facts;
  }

  /// Coherent, so that the host sees a kernel's atomics and stores while it runs.
  static void* allocate_pinned(std::size_t bytes) {
    void* address = nullptr;
    check(hipHostMalloc(&address, bytes, hipHostMallocMapped | hipHostMallocPortable | hipHostMallocCoherent),
          "hipHostMalloc");
    return address;
  }
  static void free_pinned(void* address) noexcept { succeeded(hipHostFree(address)); }

  // The kernels of a module have calls of their own.
  using module_handle = hipModule_t;
  static module_handle load_module(const char* path) {
    module_handle loaded{};
    check(hipModuleLoad(&loaded, path), "hipModuleLoad");
    return loaded;
  }
  static void unload_module(module_handle loaded) noexcept { succeeded(hipModuleUnload(loaded)); }
  static const void* find_kernel(module_handle loaded, const char* symbol) {
    hipFunction_t kernel{};
    const hipError_t result = hipModuleGetFunction(&kernel, loaded, symbol);
    if (!succeeded(result) && result == hipErrorNotFound) return nullptr;
    check(result, "hipModuleGetFunction");
    return kernel;
  }

  static gpu::kernel_facts inspect(gpu::kernel_handle kernel) {
    if (!kernel.from_module) return platform::inspect(kernel);
    int size = 0;
    int bytes = 0;
    check(hipFuncGetAttribute(&size, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function(kernel)),
          "hipFuncGetAttribute");
    check(hipFuncGetAttribute(&bytes, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function(kernel)), "hipFuncGetAttribute");
    return {size, static_cast<std::size_t>(bytes)};
  }

#ifndef __HIP__
  static void allow_local_bytes(gpu::kernel_handle kernel, std::size_t bytes) {
    if (!kernel.from_module) return platform::allow_local_bytes(kernel, bytes);
    const CUresult result =
        cuFuncSetAttribute(function(kernel), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes));
    check(hipCUResultTohipError(result), "cuFuncSetAttribute");
  }

  static bool try_edit(executable_graph ready, graph_node node, const gpu::command& work) {
    return !work.kernel.from_module && platform::try_edit(ready, node, work);
  }
#endif

  static int resident_groups(gpu::kernel_handle kernel, int size, std::size_t local_bytes) {
    if (!kernel.from_module) return platform::resident_groups(kernel, size, local_bytes);
    int groups = 0;
    check(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&groups, function(kernel), size, local_bytes),
          "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor");
    return groups;
  }

  static void launch(gpu::kernel_handle kernel, const grid& shape, void** arguments, stream queue) {
    if (!kernel.from_module) return platform::launch(kernel, shape, arguments, queue);
    const dim3 groups = dimensions(shape.num_groups);
    const dim3 size = dimensions(shape.work_group_size);
    check(hipModuleLaunchKernel(function(kernel), groups.x, groups.y, groups.z, size.x, size.y, size.z,
                                static_cast<unsigned>(shape.local_bytes), queue, arguments, nullptr),
          "hipModuleLaunchKernel");
  }

 private:
  static hipFunction_t function(gpu::kernel_handle kernel) {
    return static_cast<hipFunction_t>(const_cast<void*>(kernel.address));
  }
};

using backend = gpu::backend<runtime>;
using code_object = gpu::code_object<runtime>;

}  // namespace ki::hip
