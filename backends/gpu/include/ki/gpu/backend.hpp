// The GPU backend, written once over a runtime API.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ki/concepts.hpp>
#include <ki/gpu/command.hpp>
#include <ki/gpu/device_state.hpp>
#include <ki/gpu/native_graph.hpp>
#include <ki/gpu/native_kernel.hpp>
#include <ki/gpu/runtime.hpp>
#include <ki/launch.hpp>
#include <ki/workspace.hpp>
#include <memory>

namespace ki::gpu {

/// One device and one in-order queue. Copies share both, and any thread may use them.
template <Runtime R>
class backend {
 public:
  using raw_item = typename R::raw_item;
  using native_stream = typename R::stream;
  using native_graph = gpu::native_graph<R>;

  class event {
   public:
    void synchronize() const { R::synchronize_event(native()); }
    std::chrono::duration<double> since(const event& start) const {
      start.synchronize();
      synchronize();
      return std::chrono::duration<double, std::milli>(R::milliseconds(start.native(), native()));
    }
    typename R::event native() const { return handle_.get(); }

   private:
    friend class backend;
    event() : handle_(R::create_event(true), R::destroy_event) {}
    std::shared_ptr<std::remove_pointer_t<typename R::event>> handle_;
  };

  /// 0 where there is no device, or no driver.
  static int device_count() {
    try {
      return R::device_count();
    } catch (const backend_error&) {
      return 0;
    }
  }
  static bool available() { return device_count() > 0; }

  /// A new queue on the thread's current device.
  backend() : backend(default_device()) {}
  /// A new queue on a device.
  explicit backend(int device, priority urgency = priority::normal)
      : backend(new queue(device_state<R>::of(device), urgency)) {}

  /// Works on the caller's stream, and never destroys it. Once the last call on this handle is
  /// made, the stream may be destroyed before the handle and its buffers.
  static backend borrow(native_stream stream, int device = default_device()) {
    return backend(new queue(device_state<R>::of(device), stream));
  }
  native_stream native() const { return stream_; }

  friend bool operator==(const backend& left, const backend& right) {
    return left.stream_ == right.stream_ && left.index_ == right.index_;
  }

  const device_info& device() const { return state().facts().info; }

  template <class Entry>
  ki::kernel_limits kernel_limits(const Entry& entry) const {
    return limits_of(handle_of(entry));
  }

  template <class Entry>
  int resident_groups(const Entry& entry, int size, std::size_t local_bytes) const {
    const device_scope<R> scope(index_);
    return R::resident_groups(handle_of(entry), size, local_bytes);
  }

  template <class Entry>
  void dispatch(const grid& shape, const Entry& entry) const {
    if constexpr (constexpr std::size_t count = unaliased_pointers<Entry>; count > 0) {
      void* pointers[count];
      void* arguments[count + 1] = {const_cast<Entry*>(&entry)};
      entry.list_pointers(pointers);
      for (std::size_t i = 0; i < count; ++i) arguments[i + 1] = static_cast<void*>(pointers + i);
      issue({command_kind::launch, handle_of(entry), &shape, arguments});
    } else {
      static std::atomic<std::uint8_t> can_wait[overlapping_devices];
      packet<Entry> sent{entry};
      launch_packet(handle_of(entry), shape, &sent, sent.mode,
                    index_ < overlapping_devices ? can_wait + index_ : nullptr);
    }
  }

  /// A native kernel has no wait, so it is launched the ordinary way.
  template <class... Parameters>
  void dispatch(const grid& shape, const native_entry<Parameters...>& entry) const {
    entry.parameters.apply([&](const Parameters&... values) {
      void* arguments[] = {const_cast<void*>(static_cast<const void*>(&values))..., nullptr};
      issue({command_kind::launch, entry.function.handle, &shape, arguments});
    });
  }

  bool can_dispatch_resident() const { return state().facts().has_resident_dispatch; }

  template <class Entry>
  void dispatch_resident(const grid& shape, const Entry& entry) const {
    const device_scope<R> scope(index_);
    packet<Entry> sent{entry};
    void* arguments[] = {&sent};
    R::launch_resident(handle_of(entry), shape, arguments, stream_);
  }

  template <class... Parameters>
  gpu::native_kernel<Parameters...> native_kernel(void (*kernel)(Parameters...)) const {
    const auto* address = reinterpret_cast<const void*>(kernel);
    return {{{address}, reinterpret_cast<std::uintptr_t>(address), -1, nullptr}};
  }

  template <class... Parameters>
  gpu::native_kernel<Parameters...> native_kernel(const gpu::native_kernel<Parameters...>& kernel) const {
    if (kernel.function.device != index_) {
      ki::detail::refuse("a kernel loaded on device %d cannot run on device %d", kernel.function.device, index_);
    }
    return kernel;
  }

  std::shared_ptr<void> allocate(std::size_t bytes) const { return device_state<R>::allocate(queue_->device, bytes); }

  std::shared_ptr<void> allocate_shared(std::size_t bytes, memory_kind kind) const {
    const device_scope<R> scope(index_);
    if (kind == memory_kind::unified) return release_when_idle(R::allocate_unified(bytes), R::free_unified);
    return release_when_idle(R::allocate_pinned(bytes), R::free_pinned);
  }

  std::shared_ptr<void> pin(void* memory, std::size_t bytes) const {
    const device_scope<R> scope(index_);
    R::pin(memory, bytes);
    std::shared_ptr<void> pinned = release_when_idle(memory, R::unpin);
    return {pinned, R::device_address(memory)};
  }

  /// Owns something that queued work may still use when its last owner goes.
  template <class T>
  std::shared_ptr<void> release_when_idle(T* resource, void (*release)(T*)) const {
    return std::shared_ptr<T>(resource, [device = queue_->device, release](T* held) {
      device->drain();
      release(held);
    });
  }

  bool is_pageable(const void* address) const {
    const device_scope<R> scope(index_);
    return R::is_pageable(address);
  }

  void copy(void* to, const void* from, std::size_t bytes) const {
    issue({.kind = command_kind::copy, .to = to, .from = from, .bytes = bytes});
  }

  void synchronize() const {
    const device_scope<R> scope(index_);
    R::synchronize(stream_);
  }

  bool is_idle() const {
    const device_scope<R> scope(index_);
    return R::is_idle(stream_);
  }

  ki::workspace& workspace() const { return queue_->workspace; }

  backend new_queue(priority urgency) const { return backend(new queue(queue_->device, urgency)); }

  event record_event() const {
    const device_scope<R> scope(index_);
    event marker;
    R::record(marker.native(), stream_);
    return marker;
  }

  void wait_for(const event& marker) const {
    const device_scope<R> scope(index_);
    R::wait(stream_, marker.native());
  }

  template <class Enqueue>
  void build_graph(native_graph& graph, const Enqueue& enqueue_work) const {
    backend recorder = *this;
    graph.write(state(), [&](command_sink sink) {
      recorder.sink_ = sink;
      enqueue_work(recorder);
    });
  }

  void launch_graph(const native_graph& graph) const {
    const device_scope<R> scope(index_);
    graph.launch(stream_);
  }

  static void begin_trace(const char* name)
    requires HasTracing<R>
  {
    R::begin_trace(name);
  }
  static void end_trace()
    requires HasTracing<R>
  {
    R::end_trace();
  }

 private:
  struct queue {
    std::shared_ptr<device_state<R>> device;
    owned<native_stream, R::destroy_stream> own_stream;
    native_stream stream;
    ki::workspace workspace;

    queue(std::shared_ptr<device_state<R>> state, priority urgency)
        : device(std::move(state)),
          own_stream(device->locked([&] { return R::create_stream(urgency, true); })),
          stream(own_stream.get()) {
      device->add_queue(stream, false);
    }
    queue(std::shared_ptr<device_state<R>> state, native_stream borrowed) : device(std::move(state)), stream(borrowed) {
      device->add_queue(stream, true);
    }
    ~queue() { device->remove_queue(stream, !own_stream); }
    queue(const queue&) = delete;
    queue& operator=(const queue&) = delete;
  };

  /// Devices past this many launch the ordinary way.
  static constexpr int overlapping_devices = 32;

  /// Takes ownership. std::make_shared would add to every build.
  explicit backend(queue* created) : queue_(created), stream_(queue_->stream), index_(queue_->device->index()) {}

  /// With no device, asking for the count gives the clearer error.
  static int default_device() { return R::device_count() > 0 ? R::current_device() : 0; }

  device_state<R>& state() const { return *queue_->device; }

  template <class Entry>
  static kernel_handle handle_of([[maybe_unused]] const Entry& entry) {
    if constexpr (ki::detail::NativeEntry<Entry>) {
      return entry.function.handle;
    } else {
      return compiled_kernel<Entry>(std::make_index_sequence<unaliased_pointers<Entry>>());
    }
  }

  template <std::size_t>
  struct pointee {
    using type = void;
  };
  template <class Entry, std::size_t... Pointer>
  static kernel_handle compiled_kernel(std::index_sequence<Pointer...> /*pointers*/) {
    return R::template kernel_of<Entry, typename pointee<Pointer>::type...>();
  }

  [[gnu::cold, gnu::noinline]] ki::kernel_limits limits_of(kernel_handle kernel) const {
    const device_scope<R> scope(index_);
    const kernel_facts facts = R::inspect(kernel);
    const std::size_t all = device().limits.max_local_bytes;
    const std::size_t dynamic =
        all - ki::detail::least(ki::detail::round_up(facts.static_local_bytes, local_alignment), all);
    R::allow_local_bytes(kernel, dynamic);
    return {facts.max_group_size, dynamic};
  }

  /// `can_wait` remembers whether the kernel can start early: 0 if not yet known, else 1 + the answer.
  [[gnu::noinline]] void launch_packet(kernel_handle kernel, const grid& shape, void* sent, int& mode,
                                       [[maybe_unused]] std::atomic<std::uint8_t>* can_wait) const {
    if constexpr (R::has_dependent_launch) {
      if (can_wait != nullptr && can_wait->load() == 0) {
        const device_scope<R> scope(index_);
        can_wait->store(R::inspect(kernel).can_wait ? 2 : 1);
      }
      // On a huge grid every thread's wait costs more than the one gap that it closes. And a waiting
      // kernel takes room from the running one, so only small grids signal early.
      const std::int64_t items = shape.num_groups.count() * shape.work_group_size.count();
      const std::int64_t multiprocessors = device().limits.multiprocessors;
      if (can_wait != nullptr && can_wait->load() == 2 && items <= 65'536 * multiprocessors) {
        mode = items <= 1024 * multiprocessors ? also_signals_early : starts_early;
      }
    }
    issue({mode == no_overlap ? command_kind::launch : command_kind::dependent_launch, kernel, &shape, &sent});
  }

  [[gnu::noinline]] void issue(const command& work) const {
    if (sink_) return sink_(work);
    const device_scope<R> scope(index_);
    enqueue<R>(work, stream_);
  }

  std::shared_ptr<queue> queue_;
  native_stream stream_;
  int index_;
  command_sink sink_;  ///< Set only in the handle that writes a graph.
};

}  // namespace ki::gpu
