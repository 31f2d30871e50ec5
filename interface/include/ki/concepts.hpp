// What a backend must supply, and what it may.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/device.hpp>
#include <ki/geometry.hpp>
#include <ki/range.hpp>
#include <memory>

namespace ki {

/// Required: a work-item as the backend sees it. Group ids count from 0 in each dispatch.
template <class Raw>
concept RawItem = requires(const Raw& raw) {
  { raw.local_id() } -> std::same_as<index3>;
  { raw.group_id() } -> std::same_as<index3>;
  { raw.local_size() } -> std::same_as<index3>;
  { raw.local_memory() } -> std::same_as<std::byte*>;
  raw.barrier();
};

/// Optional: sub-groups wider than 1. `members` has one bit for each lane that is present.
template <class Raw>
concept RawSubGroups = requires(const Raw& raw, std::uint32_t word, int lane, std::uint64_t members) {
  { raw.sub_group_width() } -> std::same_as<int>;
  { raw.shuffle(word, lane, members) } -> std::same_as<std::uint32_t>;
  { raw.ballot(true, members) } -> std::same_as<std::uint64_t>;
  raw.sub_group_barrier(members);
};

/// Optional: static local memory for group collectives, which only kernels that use it pay for.
template <class Raw>
concept RawScratch = requires(const Raw& raw) {
  { raw.template scratch<4, 4>() } -> std::same_as<std::byte*>;
};

namespace detail {

/// Stands for every entry that the library passes to a backend.
struct entry_archetype {
  static constexpr ki::attributes attributes{};

  template <class Raw>
  KI_FUNCTION void operator()(const Raw& /*raw*/) const {}
};

template <class B>
concept has_raw_item = RawItem<typename B::raw_item>;
template <class B>
concept has_device = requires(const B& be) {
  { be.device() } -> std::same_as<const device_info&>;
};
template <class B>
concept has_dispatch = requires(const B& be, const grid& shape) { be.dispatch(shape, entry_archetype{}); };
template <class B>
concept has_allocate = requires(const B& be, std::size_t bytes) {
  { be.allocate(bytes) } -> std::same_as<std::shared_ptr<void>>;
};
template <class B>
concept has_copy = requires(const B& be, void* to, const void* from, std::size_t bytes) { be.copy(to, from, bytes); };
template <class B>
concept has_synchronize = requires(const B& be) { be.synchronize(); };

}  // namespace detail

/// A handle to one device and one in-order queue, on which every function of the library works.
template <class B>
concept KernelInterface =
    std::is_copy_constructible_v<B> && detail::has_raw_item<B> && detail::has_device<B> && detail::has_dispatch<B> &&
    detail::has_allocate<B> && detail::has_copy<B> && detail::has_synchronize<B>;

/// `static_assert(ki::check_backend<B>())` names each operation that `B` lacks, with its signature.
template <class B>
constexpr bool check_backend() {
  static_assert(std::is_copy_constructible_v<B>, "ki: a backend is a handle: make it copyable");
  static_assert(detail::has_raw_item<B>,
                "ki: the backend lacks a complete raw_item: add a member type with ki::index3 local_id(), "
                "group_id(), local_size(), std::byte* local_memory() and void barrier(), all const");
  static_assert(detail::has_device<B>, "ki: the backend lacks device: add const ki::device_info& device() const");
  static_assert(detail::has_dispatch<B>,
                "ki: the backend lacks dispatch: add template <class Entry> void dispatch(const ki::grid&, "
                "const Entry&) const");
  static_assert(detail::has_allocate<B>,
                "ki: the backend lacks allocate: add std::shared_ptr<void> allocate(std::size_t bytes) const");
  static_assert(detail::has_copy<B>,
                "ki: the backend lacks copy: add void copy(void* to, const void* from, std::size_t bytes) const");
  static_assert(detail::has_synchronize<B>, "ki: the backend lacks synchronize: add void synchronize() const");
  return true;
}

/// `KernelInterface` as the library's functions ask for it: a type that is plainly meant as a
/// backend, but is incomplete, gets the messages of `check_backend`.
template <class B>
concept Backend = (detail::has_device<B> || detail::has_dispatch<B>) && check_backend<B>() && KernelInterface<B>;

/// Optional: limits for each kernel. Without it, every kernel has the device's.
template <class B>
concept HasKernelLimits = requires(const B& be, const detail::entry_archetype& entry) {
  { be.kernel_limits(entry) } -> std::same_as<kernel_limits>;
};

/// Optional: how many groups of a size fit a multiprocessor at once. Auto-sizing follows it.
template <class B>
concept HasOccupancy = requires(const B& be, const detail::entry_archetype& entry, int size, std::size_t bytes) {
  { be.resident_groups(entry, size, bytes) } -> std::same_as<int>;
};

/// Optional: sub-groups. Without it, every work-item is a sub-group of its own.
template <class B>
concept HasSubGroups = RawSubGroups<typename B::raw_item>;

/// Optional: further queues on the device, with events. Handles of one queue compare equal.
template <class B>
concept HasQueues = std::equality_comparable<B> && requires(const B& be, const typename B::event& event) {
  { be.new_queue(priority::normal) } -> std::same_as<B>;
  { be.record_event() } -> std::same_as<typename B::event>;
  be.wait_for(event);
  event.synchronize();
  { event.since(event) } -> std::same_as<std::chrono::duration<double>>;
};

/// Optional: memory that both the host and kernels reach. `pin` returns the kernels' address.
template <class B>
concept HasHostMemory = requires(const B& be, void* memory, std::size_t bytes) {
  { be.allocate_shared(bytes, memory_kind::pinned) } -> std::same_as<std::shared_ptr<void>>;
  { be.pin(memory, bytes) } -> std::same_as<std::shared_ptr<void>>;
};

/// Optional: tells host memory that kernels cannot reach. Without it, they reach every view.
template <class B>
concept HasPageableMemory = requires(const B& be, const void* address) {
  { be.is_pageable(address) } -> std::same_as<bool>;
};

/// Optional: native graphs. `enqueue(handle)` issues the work on a handle of the backend's choice.
/// Without it, a graph is a list of calls.
template <class B>
concept HasGraphs = requires(const B& be, typename B::native_graph& graph, void (&enqueue)(const B&)) {
  be.build_graph(graph, enqueue);
  be.launch_graph(graph);
};

/// Optional, for a backend that runs on the host: loops over ranges that beat a launch.
template <class B>
concept HasRangeLoops =
    requires(const B& be, const range<1>& box, int (*body)(point<1>), int (*op)(int, int), int* result) {
      be.for_each(box, body);
      be.reduce_into(result, box, 0, op, body);
    };

struct workspace;

/// Optional: a `ki::workspace` for each queue, whose kernels never overlap, so that reductions and
/// scans allocate nothing. `is_idle` throws if the device has faulted.
template <class B>
concept HasWorkspace = HasHostMemory<B> && requires(const B& be) {
  { be.workspace() } -> std::same_as<workspace&>;
  { be.is_idle() } -> std::same_as<bool>;
};

/// Optional: a dispatch whose groups are all resident at once, so that they can wait for each other.
template <class B>
concept HasResidentDispatch = HasOccupancy<B> && requires(const B& be, const grid& shape) {
  { be.can_dispatch_resident() } -> std::same_as<bool>;
  be.dispatch_resident(shape, detail::entry_archetype{});
};

/// Optional: an exception or a divergent barrier in a kernel is thrown to the caller, at the launch
/// or at the next wait, and the backend works as before.
template <class B>
concept HasFaultRecovery = B::recovers_from_faults;

/// Optional: named ranges for a profiler.
template <class B>
concept HasTracing = requires(const char* name) {
  B::begin_trace(name);
  B::end_trace();
};

}  // namespace ki
