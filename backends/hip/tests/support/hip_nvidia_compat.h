// Test support: included first (nvcc -include), it lets the unmodified NVIDIA headers of HIP 5.2,
// which Debian ships, compile with CUDA 12 and 13. Current HIP releases need none of it.
// Changed calls are forwarded, removed fields come from attributes, and removed features report
// cudaErrorNotSupported.
#pragma once
#pragma GCC system_header

#include <assert.h>
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <string.h>
#if CUDART_VERSION >= 12000  // texture references are gone
template <class T, int, cudaTextureReadMode>
struct texture;
#define cudaBindTexture(...) cudaErrorNotSupported
#define cudaBindTexture2D(...) cudaErrorNotSupported
#define cudaBindTextureToArray(...) cudaErrorNotSupported
#define cudaUnbindTexture(...) cudaErrorNotSupported
#define cudaGetTextureAlignmentOffset(...) cudaErrorNotSupported
#endif
#if CUDART_VERSION >= 13000
struct hip_compat_properties : cudaDeviceProp {
  int clockRate, memoryClockRate, computeMode, kernelExecTimeoutEnabled, cooperativeMultiDeviceLaunch;
};
inline cudaError_t hip_compat_get_properties(hip_compat_properties* p, int d) {
  *p = {};
  cudaError_t e = cudaGetDeviceProperties(p, d);
  if (!e) e = cudaDeviceGetAttribute(&p->clockRate, cudaDevAttrClockRate, d);
  if (!e) e = cudaDeviceGetAttribute(&p->memoryClockRate, cudaDevAttrMemoryClockRate, d);
  if (!e) e = cudaDeviceGetAttribute(&p->computeMode, cudaDevAttrComputeMode, d);
  if (!e) e = cudaDeviceGetAttribute(&p->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout, d);
  return e;
}
inline cudaMemLocation hip_compat_location(int d) {
  cudaMemLocation l{};
  l.type = d == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  l.id = d == cudaCpuDeviceId ? 0 : d;
  return l;
}
#define cudaDeviceProp hip_compat_properties
#define cudaGetDeviceProperties hip_compat_get_properties
#define cudaMemAdvise(p, n, a, d) cudaMemAdvise(p, n, a, hip_compat_location(d))
#define cudaMemPrefetchAsync(p, n, d, s) cudaMemPrefetchAsync(p, n, hip_compat_location(d), 0, s)
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrReserved96
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#pragma push_macro("cuCtxCreate")
#undef cuCtxCreate
#define cuCtxCreate(c, f, d) cuCtxCreate_v4(c, nullptr, f, d)
#define cudaGraphAddDependencies(g, f, t, n) cudaGraphAddDependencies(g, f, t, nullptr, n)
#define cudaGraphRemoveDependencies(g, f, t, n) cudaGraphRemoveDependencies(g, f, t, nullptr, n)
#define cudaGraphGetEdges(g, f, t, n) cudaGraphGetEdges(g, f, t, nullptr, n)
#define cudaGraphNodeGetDependencies(x, d, n) cudaGraphNodeGetDependencies(x, d, nullptr, n)
#define cudaGraphNodeGetDependentNodes(x, d, n) cudaGraphNodeGetDependentNodes(x, d, nullptr, n)
#define cudaStreamGetCaptureInfo_v2(s, c, i, g, d, n) cudaStreamGetCaptureInfo(s, c, i, g, d, nullptr, n)
#define cudaStreamUpdateCaptureDependencies(s, d, n, f) cudaStreamUpdateCaptureDependencies(s, d, nullptr, n, f)
#endif
#pragma push_macro("assert")  // HIP 5.2 redefines device assert as `if (!COND)`, without parentheses
#include <hip/hip_runtime.h>
#pragma pop_macro("assert")
#undef cudaBindTexture
#undef cudaBindTexture2D
#undef cudaBindTextureToArray
#undef cudaUnbindTexture
#undef cudaGetTextureAlignmentOffset
#if CUDART_VERSION >= 13000
#undef cudaDeviceProp
#undef cudaGetDeviceProperties
#undef cudaMemAdvise
#undef cudaMemPrefetchAsync
#undef cudaDevAttrCooperativeMultiDeviceLaunch
#undef cudaLaunchCooperativeKernelMultiDevice
#pragma pop_macro("cuCtxCreate")
#undef cudaGraphAddDependencies
#undef cudaGraphRemoveDependencies
#undef cudaGraphGetEdges
#undef cudaGraphNodeGetDependencies
#undef cudaGraphNodeGetDependentNodes
#undef cudaStreamGetCaptureInfo_v2
#undef cudaStreamUpdateCaptureDependencies
#endif

// HIP 5.2 has the pool calls on this platform, but not their constants.
#if HIP_VERSION < 50300000
#define hipMemAllocationTypePinned cudaMemAllocationTypePinned
#define hipMemLocationTypeDevice cudaMemLocationTypeDevice
#define hipMemPoolAttrReleaseThreshold cudaMemPoolAttrReleaseThreshold
#define hipMemPoolReuseAllowInternalDependencies cudaMemPoolReuseAllowInternalDependencies
#endif
