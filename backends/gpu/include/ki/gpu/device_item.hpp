// The part of the raw work-item that AMD and NVIDIA spell alike. It follows the vendor's header.
#pragma once

#include <cstddef>
#include <ki/device.hpp>
#include <ki/geometry.hpp>

// KI_FUNCTION members, so that kernels compile for the host too, where these are never called.
#ifdef KI_DEVICE_PASS
#define KI_ON_DEVICE(...) __VA_ARGS__
#else
#define KI_ON_DEVICE(...) __builtin_trap()
#endif

namespace ki::gpu {

__device__ inline std::byte* dynamic_local_memory() {
  extern __shared__ __attribute__((aligned(local_alignment))) std::byte ki_local_memory[];
  return ki_local_memory;
}

template <std::size_t Bytes, std::size_t Alignment>
__device__ std::byte* static_local_memory() {
  __shared__ __attribute__((aligned(Alignment))) std::byte memory[Bytes];
  return memory;
}

struct device_item {
  static constexpr bool runs_off_host = true;

  KI_INLINE index3 local_id() const { KI_ON_DEVICE(return {threadIdx.x, threadIdx.y, threadIdx.z}); }
  KI_INLINE index3 group_id() const { KI_ON_DEVICE(return {blockIdx.x, blockIdx.y, blockIdx.z}); }
  KI_INLINE index3 local_size() const { KI_ON_DEVICE(return {blockDim.x, blockDim.y, blockDim.z}); }
  KI_INLINE void barrier() const { KI_ON_DEVICE(__syncthreads()); }
  KI_INLINE std::byte* local_memory() const { KI_ON_DEVICE(return dynamic_local_memory()); }
  template <std::size_t Bytes, std::size_t Alignment>
  KI_INLINE std::byte* scratch() const {
    KI_ON_DEVICE(return static_local_memory<Bytes, Alignment>());
  }
};

}  // namespace ki::gpu
