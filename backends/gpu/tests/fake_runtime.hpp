// A runtime with HIP's calls and AMD's behaviour, on top of the emulator. Streams defer their work,
// allocations and frees take effect in stream order, and any call can be made to fail.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ki/emulator.hpp>
#include <ki/gpu/backend.hpp>
#include <tuple>

// The names follow HIP's, so that the library's own calls reach them.
// NOLINTBEGIN(readability-identifier-naming,performance-enum-size)
enum fakeError_t {
  fakeSuccess,
  fakeErrorInvalidValue,
  fakeErrorMemoryAllocation,
  fakeErrorNoDevice = 100,
  fakeErrorNoBinaryForGpu = 209,
  fakeErrorInvalidHandle = 400,
  fakeErrorNotReady = 600,
  fakeErrorLaunchFailure = 719,
  fakeErrorUnknown = 999
};
enum { fakeStreamDefault, fakeStreamNonBlocking };
enum { fakeEventDefault, fakeEventDisableTiming };
enum { fakeMemPoolAttrReleaseThreshold, fakeMemPoolReuseAllowInternalDependencies };
enum {
  fakeMemAllocationTypePinned,
  fakeMemLocationTypeDevice,
  fakeMemAttachGlobal,
  fakeHostRegisterMapped,
  fakeHostRegisterPortable,
  fakeMemcpyDefault,
  fakeStreamCaptureModeRelaxed
};

using fakeStream_t = struct fake_stream*;
using fakeEvent_t = struct fake_event*;
using fakeMemPool_t = struct fake_pool*;
using fakeGraph_t = struct fake_graph*;
using fakeGraphExec_t = fakeGraph_t;
using fakeGraphNode_t = std::size_t;

struct dim3 {
  unsigned x, y, z;
};
struct fakeDeviceProp {
  const char* name;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], multiProcessorCount, warpSize, cooperativeLaunch;
  std::size_t sharedMemPerBlock;
};
struct fakeMemPoolProps {
  int allocType;
  struct {
    int type, id;
  } location;
};
struct fakeFuncAttributes {
  int maxThreadsPerBlock;
};

const char* fakeGetErrorString(fakeError_t error);
fakeError_t fakeGetLastError();
fakeError_t fakeGetDeviceCount(int* count);
fakeError_t fakeGetDevice(int* device);
fakeError_t fakeSetDevice(int device);
fakeError_t fakeDeviceSynchronize();
fakeError_t fakeGetDeviceProperties(fakeDeviceProp* found, int device);
fakeError_t fakeDeviceGetStreamPriorityRange(int* least, int* greatest);
fakeError_t fakeStreamCreateWithPriority(fakeStream_t* stream, unsigned flags, int priority);
fakeError_t fakeStreamDestroy(fakeStream_t stream);
fakeError_t fakeStreamSynchronize(fakeStream_t stream);
fakeError_t fakeStreamQuery(fakeStream_t stream);
fakeError_t fakeStreamWaitEvent(fakeStream_t stream, fakeEvent_t event, unsigned flags);
fakeError_t fakeEventCreateWithFlags(fakeEvent_t* event, unsigned flags);
fakeError_t fakeEventDestroy(fakeEvent_t event);
fakeError_t fakeEventRecord(fakeEvent_t event, fakeStream_t stream);
fakeError_t fakeEventSynchronize(fakeEvent_t event);
fakeError_t fakeEventElapsedTime(float* milliseconds, fakeEvent_t start, fakeEvent_t end);
fakeError_t fakeMemPoolCreate(fakeMemPool_t* pool, const fakeMemPoolProps* properties);
fakeError_t fakeMemPoolSetAttribute(fakeMemPool_t pool, int attribute, void* value);
fakeError_t fakeMemPoolDestroy(fakeMemPool_t pool);
fakeError_t fakeMemPoolTrimTo(fakeMemPool_t pool, std::size_t bytes);
fakeError_t fakeMallocFromPoolAsync(void** address, std::size_t bytes, fakeMemPool_t pool, fakeStream_t stream);
fakeError_t fakeFreeAsync(void* address, fakeStream_t stream);
fakeError_t fakeMallocManaged(void** address, std::size_t bytes, unsigned flags);
fakeError_t fakeFree(void* address);
fakeError_t fakeHostRegister(void* address, std::size_t bytes, unsigned flags);
fakeError_t fakeHostUnregister(void* address);
fakeError_t fakeHostGetDevicePointer(void** address, void* pinned, unsigned flags);
fakeError_t fakeMemcpyAsync(void* to, const void* from, std::size_t bytes, int kind, fakeStream_t stream);
fakeError_t fakeFuncGetAttributes(fakeFuncAttributes* found, const void* kernel);
fakeError_t fakeOccupancyMaxActiveBlocksPerMultiprocessor(int* groups, const void* kernel, int size, std::size_t bytes);
fakeError_t fakeLaunchKernel(const void* kernel, dim3 groups, dim3 size, void** arguments, std::size_t bytes,
                             fakeStream_t stream);
fakeError_t fakeLaunchCooperativeKernel(const void* kernel, dim3 groups, dim3 size, void** arguments, unsigned bytes,
                                        fakeStream_t stream);
fakeError_t fakeStreamBeginCapture(fakeStream_t stream, int mode);
fakeError_t fakeStreamEndCapture(fakeStream_t stream, fakeGraph_t* graph);
fakeError_t fakeGraphDestroy(fakeGraph_t graph);
fakeError_t fakeGraphInstantiateWithFlags(fakeGraphExec_t* ready, fakeGraph_t graph, unsigned flags);
fakeError_t fakeStreamGetLastCaptured(fakeStream_t stream, fakeGraphNode_t* node);
fakeError_t fakeGraphExecSetNode(fakeGraphExec_t ready, fakeGraphNode_t node, const ki::gpu::command& work);
fakeError_t fakeGraphExecDestroy(fakeGraphExec_t ready);
fakeError_t fakeGraphLaunch(fakeGraphExec_t ready, fakeStream_t stream);
// NOLINTEND(readability-identifier-naming,performance-enum-size)

namespace ki::fake {

/// What tests set and read. Device 0 has groups of up to 1,024, and device 1 of up to 256.
struct controls {
  int devices = 2;
  std::size_t memory_bytes = std::size_t{1} << 30;
  long calls_until_failure = -1;  ///< One call fails, after this many more.
  bool unloading = false;         ///< Every call fails.
  bool has_no_binary = false;     ///< Every launch fails.
  bool discards_launches = false;
  long calls = 0;
  long queries = 0;  ///< Of occupancy, attributes and properties.
  long instantiations = 0;
  long stale_handles = 0;  ///< Uses of a stream that is destroyed, or on another device.
};
controls& control();

/// Streams, events, pools, graphs and allocations that have not been released.
long live_resources();
bool is_pageable(const void* address);

using item_function = std::function<void(const cpu::raw_item&)>;

struct kernel {
  int max_group_size;
  item_function (*bind)(void** arguments);
};

#define KI_GPU(name) fake##name
#define KI_GPU_PREFIX "fake"
#include <ki/gpu/runtime_calls.inc>

struct runtime : common_calls {
  using raw_item = cpu::raw_item;
  static constexpr bool has_dependent_launch = false;
  static inline bool pool_reuses_early = true;  ///< A test may turn it off, as on NVIDIA.

  /// A kernel with more than 1 KiB of arguments is taken to be short of registers.
  template <class Entry, class... Void>
  static gpu::kernel_handle kernel_of() {
    constexpr std::int64_t bound = Entry::attributes.group_bound();
    static constexpr kernel described{bound != 0             ? static_cast<int>(bound)
                                      : sizeof(Entry) > 1024 ? 768
                                                             : 1024,
                                      bind<Entry, Void...>};
    return {&described};
  }

  static gpu::device_facts describe(int device) {
    gpu::device_facts facts = read_properties<fakeDeviceProp>(device);
    facts.info.limits = gpu::with_amd_limits(facts.info.limits);
    return facts;
  }
  static gpu::kernel_facts inspect(gpu::kernel_handle handle) { return {attributes_of(handle).maxThreadsPerBlock}; }
  static void allow_local_bytes(gpu::kernel_handle /*handle*/, std::size_t /*bytes*/) {}
  static void* allocate_pinned(std::size_t bytes) { return allocate_unified(bytes); }
  static void free_pinned(void* address) noexcept { free_unified(address); }
  static bool is_pageable(const void* address) { return fake::is_pageable(address); }

  // Unlike AMD's, it edits graphs, so that this logic is tested too.
  static graph_node last_captured(stream capturing) {
    graph_node node = 0;
    check(fakeStreamGetLastCaptured(capturing, &node), "fakeStreamGetLastCaptured");
    return node;
  }
  static bool try_edit(executable_graph ready, graph_node node, const gpu::command& work) {
    return succeeded(fakeGraphExecSetNode(ready, node, work));
  }

 private:
  template <class Entry, class... Void>
  static item_function bind(void** arguments) {
    [[maybe_unused]] void** next = arguments + 1;
    return [entry = *static_cast<const Entry*>(arguments[0]),
            pointers = std::tuple<Void*...>{*static_cast<Void**>(*next++)...}](const cpu::raw_item& item) {
      std::apply([&](Void*... each) { entry(item, each...); }, pointers);
    };
  }
};

using backend = gpu::backend<runtime>;

}  // namespace ki::fake
