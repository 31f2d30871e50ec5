// What is particular to AMD's GPUs.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <ki/gpu/device_item.hpp>
#include <ki/gpu/runtime.hpp>

#ifdef KI_TRACE
// ROCTx has moved between headers and libraries, and these two have stayed the same.
extern "C" int roctxRangePushA(const char* message);
extern "C" int roctxRangePop();
#endif

#if __has_attribute(amdgpu_max_num_work_groups)
#define KI_AMD_MAX_GROUPS(x, y, z) __attribute__((amdgpu_max_num_work_groups(x, y, z)))
#else
#define KI_AMD_MAX_GROUPS(x, y, z)
#endif

namespace ki::gpu::amd {

/// A wave runs in lockstep, so its operations need no mask of members.
struct raw_item : device_item {
  KI_INLINE int sub_group_width() const { KI_ON_DEVICE(return warpSize); }
  KI_INLINE std::uint32_t shuffle([[maybe_unused]] std::uint32_t word, [[maybe_unused]] int lane,
                                  std::uint64_t /*members*/) const {
    KI_ON_DEVICE(return static_cast<std::uint32_t>(__builtin_amdgcn_ds_bpermute(lane * 4, static_cast<int>(word))));
  }
  KI_INLINE std::uint64_t ballot([[maybe_unused]] bool vote, [[maybe_unused]] std::uint64_t members) const {
    KI_ON_DEVICE(return __ballot(vote ? 1 : 0) & members);
  }
  KI_INLINE void sub_group_barrier(std::uint64_t /*members*/) const {
    KI_ON_DEVICE(__builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront"); __builtin_amdgcn_wave_barrier();
                 __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront"));
  }
};

template <class Entry>
struct bounds {
  static constexpr ki::attributes given = Entry::attributes;
  static constexpr auto most =
      static_cast<unsigned>(given.group_bound() == 0 ? 1024 : ki::detail::least(given.group_bound(), 1024));
  static constexpr unsigned fewest = given.required_work_group_size ? most : 1;
  static constexpr unsigned groups(int axis) {
    return static_cast<unsigned>(ki::detail::least((*given.max_num_groups)[axis], UINT32_MAX));
  }
};

template <class Entry>
__global__ __attribute__((amdgpu_flat_work_group_size(bounds<Entry>::fewest, bounds<Entry>::most))) void run_entry(
    const packet<Entry> sent) {
  sent.entry(raw_item{});
}

template <class Entry>
__global__ __attribute__((amdgpu_flat_work_group_size(bounds<Entry>::fewest, bounds<Entry>::most))) KI_AMD_MAX_GROUPS(
    bounds<Entry>::groups(0), bounds<Entry>::groups(1),
    bounds<Entry>::groups(2)) void run_bounded_entry(const packet<Entry> sent) {
  sent.entry(raw_item{});
}

template <class Entry, class... Void>
__global__ __attribute__((amdgpu_flat_work_group_size(bounds<Entry>::fewest, bounds<Entry>::most))) void run_unaliased(
    const Entry entry, Void* __restrict__... pointers) {
  entry(raw_item{}, pointers...);
}

/// Adds AMD's own calls to HIP's. It edits no graph, since that runtime takes more device memory with each edit.
template <class Calls>
struct platform : Calls {
  using raw_item = amd::raw_item;
  static constexpr bool has_dependent_launch = false;
  /// The stream that allocated a block may get it again while its free still waits on another stream.
  static constexpr bool pool_reuses_early = true;

  template <class Entry, class... Void>
  static kernel_handle kernel_of() {
    if constexpr (sizeof...(Void) > 0) {
      return {reinterpret_cast<const void*>(&run_unaliased<Entry, Void...>)};
    } else if constexpr (Entry::attributes.max_num_groups.x != 0) {
      return {reinterpret_cast<const void*>(&run_bounded_entry<Entry>)};
    } else {
      return {reinterpret_cast<const void*>(&run_entry<Entry>)};
    }
  }

  static device_limits with_platform_limits(const device_limits& limits, int /*device*/) {
    return with_amd_limits(limits);
  }

  static kernel_facts inspect(kernel_handle kernel) {
    const auto found = Calls::attributes_of(kernel);
    return {found.maxThreadsPerBlock, found.sharedSizeBytes};
  }

  /// Every kernel may use all of a workgroup's local memory without asking.
  static void allow_local_bytes(kernel_handle /*kernel*/, std::size_t /*bytes*/) {}

  /// For memory that it does not know, ROCm 5 fails, and later versions give no device address.
  static bool is_pageable(const void* address) {
    hipPointerAttribute_t found{};
    return !Calls::succeeded(hipPointerGetAttributes(&found, address)) || found.devicePointer == nullptr;
  }

#ifdef KI_TRACE
  static void begin_trace(const char* name) { roctxRangePushA(name); }
  static void end_trace() { roctxRangePop(); }
#endif
};

}  // namespace ki::gpu::amd
