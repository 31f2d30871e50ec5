// What is particular to NVIDIA's GPUs, through CUDA and through HIP alike.
#pragma once

#include <cuda_runtime.h>

#include <concepts>
#include <cstdint>
#include <ki/detail/range_entry.hpp>
#include <ki/gpu/command.hpp>
#include <ki/gpu/device_item.hpp>
#include <ki/gpu/runtime.hpp>
#include <ki/operations.hpp>
#include <ki/work_item.hpp>
#include <memory>
#include <type_traits>
#ifdef KI_TRACE
#include <nvtx3/nvToolsExt.h>
#endif

namespace ki::gpu::nvidia {

struct raw_item : device_item {
  KI_INLINE int sub_group_width() const { return 32; }
  KI_INLINE std::uint32_t shuffle([[maybe_unused]] std::uint32_t word, [[maybe_unused]] int lane,
                                  [[maybe_unused]] std::uint64_t members) const {
    KI_ON_DEVICE(return __shfl_sync(static_cast<unsigned>(members), word, lane));
  }
  KI_INLINE std::uint64_t ballot([[maybe_unused]] bool vote, [[maybe_unused]] std::uint64_t members) const {
    KI_ON_DEVICE(return __ballot_sync(static_cast<unsigned>(members), vote));
  }
  KI_INLINE void sub_group_barrier([[maybe_unused]] std::uint64_t members) const {
    KI_ON_DEVICE(__syncwarp(static_cast<unsigned>(members)));
  }
#if __CUDA_ARCH__ >= 800
  template <class T, class Op>
    requires(std::same_as<T, int> || std::same_as<T, unsigned>) &&
            (std::same_as<Op, plus> || std::same_as<Op, minimum> || std::same_as<Op, maximum>)
  KI_INLINE T reduce(T value, Op /*op*/, std::uint64_t members) const {
    const auto mask = static_cast<unsigned>(members);
    if constexpr (std::same_as<Op, plus>) value = __reduce_add_sync(mask, value);
    if constexpr (std::same_as<Op, minimum>) value = __reduce_min_sync(mask, value);
    if constexpr (std::same_as<Op, maximum>) value = __reduce_max_sync(mask, value);
    return value;
  }
#endif
};

template <class Entry>
inline constexpr int launch_bound = static_cast<int>(ki::detail::least(Entry::attributes.group_bound(), 1024));

/// A word from each of the first cache lines of a kernel's arguments.
template <class Entry>
__device__ __forceinline__ int touch_arguments(const packet<Entry>& sent) {
  constexpr int line = 64;
  constexpr int bytes = sizeof(sent) < 512 ? sizeof(sent) : 512;
  int seen = 0;
  KI_UNROLL
  for (int offset = 0; offset < bytes; offset += line) {
    int word = 0;
    __builtin_memcpy(&word, reinterpret_cast<const char*>(&sent) + offset, sizeof(word));
    seen |= word;
  }
  return seen;
}

/// Waits for the kernel before, if this one was launched early.
template <class Entry>
__device__ __forceinline__ void await_turn([[maybe_unused]] const packet<Entry>& sent) {
#if __CUDA_ARCH__ >= 900
  const int mode = sent.mode;
  if (mode == no_overlap) return;
  // Never true. It starts the first reads of the arguments, which miss the cache, where the wait hides them.
  if ((touch_arguments(sent) & mode) < 0) return;
  // The mode is never negative, which the compiler cannot know. So the wait stays a loop, which also holds
  // back read-only loads such as __ldg. The compiler is free to move those across a plain memory clobber.
  do {  // NOLINT(bugprone-infinite-loop)
    asm volatile("griddepcontrol.wait;" ::: "memory");
  } while (mode < 0);
  if (mode == also_signals_early) asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// These keep a work-item's arithmetic above the wait, which hides it. What is never used still costs nothing.
__device__ __forceinline__ void compute_now(const ki::detail::item_place& place) {
  const index3& id = place.global_id;
  asm volatile("" ::"l"(id.x), "l"(id.y), "l"(id.z), "r"(static_cast<int>(place.in_range)));
}
template <class Offsets>
  requires std::is_array_v<decltype(Offsets::of)>
__device__ __forceinline__ void compute_now(const Offsets& at) {
  for (const std::uint32_t word : at.of) asm volatile("" ::"r"(word));
}
/// The addresses that a kernel is likely to use: of its own point in each view, and of the neighbours in other rows.
template <int Rank, class... Args>
__device__ __forceinline__ void compute_now(const ki::detail::point_call<Rank, Args...>& call) {
  asm volatile("" ::"r"(static_cast<int>(call.in_range)));
  [[maybe_unused]] const auto locate = [&]<class A>([[maybe_unused]] const A& argument) {
    if constexpr (ki::detail::is_view<A>) {
      if constexpr (A::rank == Rank) {
        asm volatile("" ::"l"(std::addressof(argument[call.here])));
        KI_UNROLL
        for (int axis = 1; axis < Rank; ++axis) {
          asm volatile("" ::"l"(std::addressof(argument[call.here + unit<Rank>(axis, -1)])),
                       "l"(std::addressof(argument[call.here + unit<Rank>(axis, 1)])));
        }
      }
    }
  };
  call.arguments.apply([&](const auto&... arguments) { (locate(arguments), ...); });
}

/// A launch bound of 0 is none.
template <class Entry>
__global__ void __launch_bounds__(launch_bound<Entry>, ki::detail::has_few_groups<Entry> ? 1 : 0)
    run_entry(const __grid_constant__ packet<Entry> sent) {
  const Entry& entry = sent.entry;
  if constexpr (requires { entry.finish(raw_item{}, entry.begin(raw_item{})); }) {
    const auto begun = entry.begin(raw_item{});
    compute_now(begun);
    await_turn(sent);
    entry.finish(raw_item{}, begun);
  } else {
    await_turn(sent);
    entry(raw_item{});
  }
}

#ifdef __CUDACC_RDC__
// A bound on registers would refuse to link with a function of another file that takes more.
inline constexpr int unaliased_groups = 0;
#else
inline constexpr int unaliased_groups = ki::detail::unrolled_resident_groups;
#endif

/// Its loads may be moved anywhere, so it has no wait, and is launched the ordinary way.
template <class Entry, class... Void>
__global__ void __launch_bounds__(launch_bound<Entry>, unaliased_groups)
    run_unaliased(const __grid_constant__ Entry entry, Void* __restrict__... pointers) {
  entry(raw_item{}, pointers...);
}

/// Adds NVIDIA's own calls to a binding's. They report errors as CUDA's, whatever the binding.
template <class Calls>
struct platform : Calls {
  using raw_item = nvidia::raw_item;
  static constexpr bool has_dependent_launch = true;
  static constexpr bool pool_reuses_early = false;

  template <class Entry, class... Void>
  static kernel_handle kernel_of() {
    if constexpr (sizeof...(Void) > 0) {
      return {reinterpret_cast<const void*>(&run_unaliased<Entry, Void...>)};
    } else {
      return {reinterpret_cast<const void*>(&run_entry<Entry>)};
    }
  }

  static device_limits with_platform_limits(device_limits limits, int device) {
    int local_bytes = 0;
    check_cuda(cudaDeviceGetAttribute(&local_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
               "cudaDeviceGetAttribute");
    limits.max_local_bytes = static_cast<std::size_t>(local_bytes);
    limits.max_argument_bytes = 32764 - sizeof(overlap);
    return limits;
  }

  static kernel_facts inspect(kernel_handle kernel) {
    const auto found = Calls::attributes_of(kernel);
    // A binary for an older architecture has no wait, yet runs on a device that would overlap it.
    return {found.maxThreadsPerBlock, found.sharedSizeBytes, found.ptxVersion >= 90};
  }

  /// Local memory past 48 KiB has to be asked for, for each kernel and device.
  static void allow_local_bytes(kernel_handle kernel, std::size_t bytes) {
    check_cuda(
        cudaFuncSetAttribute(kernel.address, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)),
        "cudaFuncSetAttribute");
  }

  static void launch_dependent(kernel_handle kernel, const grid& shape, void** arguments, cudaStream_t queue) {
    cudaLaunchAttribute dependent{};
    dependent.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    dependent.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{Calls::dimensions(shape.num_groups),
                                    Calls::dimensions(shape.work_group_size),
                                    shape.local_bytes,
                                    queue,
                                    &dependent,
                                    1};
    check_cuda(cudaLaunchKernelExC(&config, kernel.address, arguments), "cudaLaunchKernelExC");
  }

  static cudaGraphNode_t last_captured(cudaStream_t capturing) {
    cudaStreamCaptureStatus status{};
    const cudaGraphNode_t* ends = nullptr;
    std::size_t count = 0;
#if CUDART_VERSION >= 13000
    const cudaGraphEdgeData* edges = nullptr;
    const cudaError_t result = cudaStreamGetCaptureInfo(capturing, &status, nullptr, nullptr, &ends, &edges, &count);
#else
    const cudaError_t result = cudaStreamGetCaptureInfo(capturing, &status, nullptr, nullptr, &ends, &count);
#endif
    check_cuda(result, "cudaStreamGetCaptureInfo");
    return count == 1 ? ends[0] : nullptr;
  }

  static bool try_edit(cudaGraphExec_t ready, cudaGraphNode_t node, const command& work) {
    if (node == nullptr) return false;
    if (work.kind == command_kind::copy)
      return accepted(
          cudaGraphExecMemcpyNodeSetParams1D(ready, node, work.to, work.from, work.bytes, cudaMemcpyDefault));
    const cudaKernelNodeParams parameters{const_cast<void*>(work.kernel.address),
                                          Calls::dimensions(work.shape->num_groups),
                                          Calls::dimensions(work.shape->work_group_size),
                                          static_cast<unsigned>(work.shape->local_bytes),
                                          work.arguments,
                                          nullptr};
    return accepted(cudaGraphExecKernelNodeSetParams(ready, node, &parameters));
  }

  static bool is_pageable(const void* address) {
    cudaPointerAttributes found{};
    check_cuda(cudaPointerGetAttributes(&found, address), "cudaPointerGetAttributes");
    return found.type == cudaMemoryTypeUnregistered;
  }

#ifdef KI_TRACE
  static void begin_trace(const char* name) { nvtxRangePushA(name); }
  static void end_trace() { nvtxRangePop(); }
#endif

 private:
  static bool accepted(cudaError_t result) {
    if (result != cudaSuccess) static_cast<void>(cudaGetLastError());
    return result == cudaSuccess;
  }
  static void check_cuda(cudaError_t result, const char* call) {
    if (!accepted(result)) fail(call, static_cast<int>(result), cudaGetErrorString(result));
  }
};

}  // namespace ki::gpu::nvidia
