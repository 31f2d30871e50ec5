#include "fake_runtime.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

using ki::emulator::backend;
using operation = std::function<void(const backend&)>;

struct fake_graph {
  std::vector<operation> operations;
};
struct fake_stream {
  int device;
  backend queue;
  std::optional<fake_graph> capture{};
};
struct fake_event {
  std::optional<backend::event> recorded;
};
struct fake_pool {
  std::size_t kept_bytes = 0;  ///< Freed, and not given back until a trim.
};

namespace {

struct allocation {
  std::shared_ptr<void> memory;
  std::size_t bytes;
  fake_pool* pool;
  fake_stream* allocated_on = nullptr;
};

struct world {
  std::recursive_mutex mutex;
  ki::fake::controls control;
  std::set<fake_stream*> streams;
  std::vector<std::unique_ptr<fake_stream>> destroyed_streams;  ///< Their work goes on.
  std::map<void*, allocation> allocations;
  std::size_t used_bytes = 0;
  long handles = 0;
};

world& the() {
  static auto* const instance = new world;  // It outlives every static of a test.
  return *instance;
}

thread_local int current_device = 0;
thread_local fakeError_t last_error = fakeSuccess;

constexpr int multiprocessors = 3;

backend new_queue() {
  ki::emulator::profile gpu = ki::emulator::mi300x;
  gpu.limits.multiprocessors = multiprocessors;
  return backend(gpu);
}

struct failure {
  fakeError_t error;
};

/// One call of the runtime. One that releases something does so even as it reports a failure.
template <class Body>
fakeError_t call(const Body& body, bool releases = false) {
  const std::lock_guard lock(the().mutex);
  ki::fake::controls& control = the().control;
  ++control.calls;
  const bool is_injected = control.unloading || control.calls_until_failure == 0;
  if (control.calls_until_failure >= 0) --control.calls_until_failure;
  try {
    if (!is_injected || releases) body();
    if (is_injected) throw failure{fakeErrorUnknown};
    return fakeSuccess;
  } catch (const failure& failed) {
    return last_error = failed.error;
  } catch (const std::exception&) {
    return last_error = fakeErrorLaunchFailure;
  }
}

void require(bool holds, fakeError_t error = fakeErrorInvalidValue) {
  if (!holds) throw failure{error};
}

fake_stream& checked(fakeStream_t stream) {
  const bool is_valid = the().streams.contains(stream) && stream->device == current_device;
  the().control.stale_handles += is_valid ? 0 : 1;
  require(is_valid, fakeErrorInvalidHandle);
  return *stream;
}

void enqueue(fakeStream_t stream, const operation& work) {
  if (auto& capture = checked(stream).capture) return capture->operations.push_back(work);
  work(stream->queue);
}

operation on_host(const std::function<void()>& action) {
  return [action](const backend& queue) {
    queue.dispatch({{1, 1, 1}, {1, 1, 1}}, [action](const ki::cpu::raw_item& /*item*/) { action(); });
  };
}

operation copying(void* to, const void* from, std::size_t bytes) {
  return [=](const backend& queue) { queue.copy(to, from, bytes); };
}

operation launching(const void* kernel, const ki::grid& shape, void** arguments) {
  return [shape, run = static_cast<const ki::fake::kernel*>(kernel)->bind(arguments)](const backend& queue) {
    queue.dispatch(shape, run);
  };
}

template <class Handle>
fakeError_t create(Handle** handle, const Handle& value = {}) {
  return call([&] {
    *handle = new Handle(value);
    ++the().handles;
  });
}

template <class Handle>
fakeError_t destroy(Handle* handle) {
  return call(
      [&] {
        delete handle;
        --the().handles;
      },
      true);
}

void* track(std::shared_ptr<void> memory, std::size_t bytes, fake_pool* pool) {
  void* address = memory.get();
  the().allocations[address] = {std::move(memory), bytes, pool};
  return address;
}

int resident_groups(int size, std::size_t bytes) { return new_queue().resident_groups(nullptr, size, bytes); }

ki::grid grid_of(const void* kernel, dim3 groups, dim3 size, std::size_t bytes) {
  const ki::grid shape{{groups.x, groups.y, groups.z}, {size.x, size.y, size.z}, bytes};
  require(!the().control.has_no_binary, fakeErrorNoBinaryForGpu);
  require(shape.work_group_size.count() <=
          std::min(static_cast<const ki::fake::kernel*>(kernel)->max_group_size, current_device == 0 ? 1024 : 256));
  return shape;
}

/// Each group gets a thread, so that groups can wait for each other.
void run_resident(const ki::grid& shape, const ki::fake::item_function& run) {
  struct in_order final : ki::cpu::item_order {
    void arrange(int* /*items*/, int /*count*/) override {}
  };
  const ki::cpu::group_job job = ki::cpu::make_group_job(shape, run, 64);
  std::vector<std::jthread> threads;
  threads.reserve(shape.num_groups.x);
  for (std::int64_t group = 0; group < shape.num_groups.x; ++group) {
    threads.emplace_back([&job, group] {
      in_order order;
      ki::cpu::group_runner::with(job, [&](ki::cpu::group_runner runner) { runner.run_group({group, 0, 0}, order); });
    });
  }
}

}  // namespace

ki::fake::controls& ki::fake::control() { return the().control; }
long ki::fake::live_resources() {
  return the().handles + static_cast<long>(the().streams.size() + the().allocations.size());
}
bool ki::fake::is_pageable(const void* address) { return new_queue().is_pageable(address); }

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
const char* fakeGetErrorString(fakeError_t error) {
  return error == fakeErrorMemoryAllocation ? "out of memory"
         : error == fakeErrorNoDevice       ? "no device is detected"
                                            : "fake failure";
}
fakeError_t fakeGetLastError() { return std::exchange(last_error, fakeSuccess); }
fakeError_t fakeGetDeviceCount(int* count) {
  return call([&] { require((*count = the().control.devices) > 0, fakeErrorNoDevice); });
}
fakeError_t fakeGetDevice(int* device) {
  return call([&] { *device = current_device; });
}
fakeError_t fakeSetDevice(int device) {
  return call([&] {
    require(device >= 0 && device < the().control.devices);
    current_device = device;
  });
}
fakeError_t fakeDeviceSynchronize() {
  return call([] {
    for (const fake_stream* stream : the().streams) {
      require(!stream->capture);
      if (stream->device == current_device) stream->queue.synchronize();
    }
    the().destroyed_streams.clear();
  });
}
fakeError_t fakeGetDeviceProperties(fakeDeviceProp* found, int device) {
  return call([&] {
    ++the().control.queries;
    // As in ROCm 5, maxGridSize promises more than a dispatch takes.
    *found = {"a fake AMD GPU",
              device == 0 ? 1024 : 256,
              {1024, 1024, 1024},
              {INT32_MAX, INT32_MAX, INT32_MAX},
              multiprocessors,
              64,
              1,
              65'536};
  });
}
fakeError_t fakeDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return call([&] { *greatest = -(*least = 1); });
}
fakeError_t fakeStreamCreateWithPriority(fakeStream_t* stream, unsigned, int priority) {
  return call([&] {
    require(priority >= -1 && priority <= 1);
    the().streams.insert(*stream = new fake_stream{current_device, new_queue()});
  });
}
fakeError_t fakeStreamDestroy(fakeStream_t stream) {
  return call(
      [&] {
        require(the().streams.erase(stream) == 1, fakeErrorInvalidHandle);
        the().destroyed_streams.emplace_back(stream);
      },
      true);
}
fakeError_t fakeStreamSynchronize(fakeStream_t stream) {
  return call([&] { checked(stream).queue.synchronize(); });
}
fakeError_t fakeStreamQuery(fakeStream_t stream) { return fakeStreamSynchronize(stream); }
fakeError_t fakeStreamWaitEvent(fakeStream_t stream, fakeEvent_t event, unsigned) {
  return call([&] {
    if (const fake_stream& waiting = checked(stream); event->recorded) waiting.queue.wait_for(*event->recorded);
  });
}

fakeError_t fakeEventCreateWithFlags(fakeEvent_t* event, unsigned) { return create(event); }
fakeError_t fakeEventDestroy(fakeEvent_t event) { return destroy(event); }
fakeError_t fakeEventRecord(fakeEvent_t event, fakeStream_t stream) {
  return call([&] { event->recorded = checked(stream).queue.record_event(); });
}
fakeError_t fakeEventSynchronize(fakeEvent_t event) {
  return call([&] { event->recorded.value().synchronize(); });
}
fakeError_t fakeEventElapsedTime(float* milliseconds, fakeEvent_t start, fakeEvent_t end) {
  return call(
      [&] { *milliseconds = static_cast<float>(end->recorded.value().since(start->recorded.value()).count() * 1000); });
}

fakeError_t fakeMemPoolCreate(fakeMemPool_t* pool, const fakeMemPoolProps*) { return create(pool); }
fakeError_t fakeMemPoolSetAttribute(fakeMemPool_t, int, void*) {
  return call([] {});
}
fakeError_t fakeMemPoolTrimTo(fakeMemPool_t pool, std::size_t) {
  return call([&] { the().used_bytes -= std::exchange(pool->kept_bytes, 0); });
}
fakeError_t fakeMemPoolDestroy(fakeMemPool_t pool) {
  const std::lock_guard lock(the().mutex);
  the().used_bytes -= pool->kept_bytes;
  return destroy(pool);
}
fakeError_t fakeMallocFromPoolAsync(void** address, std::size_t bytes, fakeMemPool_t pool, fakeStream_t stream) {
  return call([&] {
    // As in ROCm 6.1, running out is a success with a null pointer.
    *address = nullptr;
    if (bytes > the().control.memory_bytes - the().used_bytes) return;
    const std::shared_ptr<void> memory = checked(stream).queue.allocate(bytes);
    // Until the stream gets here, the memory is still its last owner's.
    enqueue(stream, on_host([memory, bytes] { std::memset(memory.get(), ki::emulator::poison, bytes); }));
    the().used_bytes += bytes;
    *address = track(memory, bytes, pool);
    the().allocations[*address].allocated_on = stream;
  });
}
fakeError_t fakeFreeAsync(void* address, fakeStream_t stream) {
  return call([&] {
    const allocation freed = the().allocations.at(address);
    // From here on the memory is its next owner's. The wait makes that happen as early as it can.
    const auto reuse = [&](fakeStream_t next_owner) {
      enqueue(next_owner, on_host([freed] { std::memset(freed.memory.get(), 0x5a, freed.bytes); }));
      next_owner->queue.synchronize();
    };
    // As in ROCm, the stream that allocated it may have it again without waiting for the free.
    if (ki::fake::runtime::pool_reuses_early && the().streams.contains(freed.allocated_on)) reuse(freed.allocated_on);
    reuse(stream);
    freed.pool->kept_bytes += freed.bytes;
    the().allocations.erase(address);
  });
}
fakeError_t fakeMallocManaged(void** address, std::size_t bytes, unsigned) {
  return call([&] { *address = track(new_queue().allocate(bytes), bytes, nullptr); });
}
fakeError_t fakeFree(void* address) {
  return call([&] { require(the().allocations.erase(address) == 1); }, true);
}
fakeError_t fakeHostRegister(void* address, std::size_t bytes, unsigned) {
  return call([&] { track(new_queue().pin(address, bytes), bytes, nullptr); });
}
fakeError_t fakeHostUnregister(void* address) { return fakeFree(address); }
fakeError_t fakeHostGetDevicePointer(void** address, void* pinned, unsigned) {
  return call([&] { *address = pinned; });
}
fakeError_t fakeMemcpyAsync(void* to, const void* from, std::size_t bytes, int, fakeStream_t stream) {
  return call([&] {
    enqueue(stream, copying(to, from, bytes));
    if (stream->queue.is_pageable(to) || stream->queue.is_pageable(from)) stream->queue.synchronize();
  });
}

fakeError_t fakeFuncGetAttributes(fakeFuncAttributes* found, const void* kernel) {
  return call([&] {
    ++the().control.queries;
    found->maxThreadsPerBlock = static_cast<const ki::fake::kernel*>(kernel)->max_group_size;
  });
}
// Like AMD's, it ignores the kernel's launch bounds, and gives 0 where local memory does not fit.
fakeError_t fakeOccupancyMaxActiveBlocksPerMultiprocessor(int* groups, const void*, int size, std::size_t bytes) {
  return call([&] {
    ++the().control.queries;
    *groups = resident_groups(size, bytes);
  });
}
fakeError_t fakeLaunchKernel(const void* kernel, dim3 groups, dim3 size, void** arguments, std::size_t bytes,
                             fakeStream_t stream) {
  return call([&] {
    const ki::grid shape = grid_of(kernel, groups, size, bytes);
    if (the().control.discards_launches) return;
    enqueue(stream, launching(kernel, shape, arguments));
  });
}
fakeError_t fakeLaunchCooperativeKernel(const void* kernel, dim3 groups, dim3 size, void** arguments, unsigned bytes,
                                        fakeStream_t stream) {
  return call([&] {
    const ki::grid shape = grid_of(kernel, groups, size, bytes);
    require(shape.num_groups.count() <=
            std::int64_t{multiprocessors} * resident_groups(static_cast<int>(size.x), bytes));
    enqueue(stream, on_host([shape, run = static_cast<const ki::fake::kernel*>(kernel)->bind(arguments)] {
              run_resident(shape, run);
            }));
  });
}

fakeError_t fakeStreamBeginCapture(fakeStream_t stream, int) {
  return call([&] {
    require(!checked(stream).capture);
    stream->capture.emplace();
  });
}
fakeError_t fakeStreamEndCapture(fakeStream_t stream, fakeGraph_t* graph) {
  return create(graph, std::exchange(stream->capture, std::nullopt).value_or(fake_graph{}));
}
fakeError_t fakeGraphDestroy(fakeGraph_t graph) { return destroy(graph); }
fakeError_t fakeGraphInstantiateWithFlags(fakeGraphExec_t* ready, fakeGraph_t graph, unsigned) {
  const std::lock_guard lock(the().mutex);
  ++the().control.instantiations;
  return create(ready, *graph);
}
fakeError_t fakeStreamGetLastCaptured(fakeStream_t stream, fakeGraphNode_t* node) {
  return call([&] { *node = checked(stream).capture.value().operations.size() - 1; });
}
fakeError_t fakeGraphExecSetNode(fakeGraphExec_t ready, fakeGraphNode_t node, const ki::gpu::command& work) {
  return call([&] {
    ready->operations.at(node) = work.kind == ki::gpu::command_kind::copy
                                     ? copying(work.to, work.from, work.bytes)
                                     : launching(work.kernel.address, *work.shape, work.arguments);
  });
}
fakeError_t fakeGraphExecDestroy(fakeGraphExec_t ready) { return destroy(ready); }
fakeError_t fakeGraphLaunch(fakeGraphExec_t ready, fakeStream_t stream) {
  return call([&] {
    for (const operation& work : ready->operations) enqueue(stream, work);
  });
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
