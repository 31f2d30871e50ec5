// What all queues of one device share: its facts, its memory pool, and the order of frees.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ki/gpu/runtime.hpp>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace ki::gpu {

/// No template, since a template's statics are not shared with a library that hides its symbols.
struct KI_PROCESS_WIDE process_state {
  std::mutex devices_mutex;
  struct known_device {
    ki::detail::text name;  ///< A copy, since the library that holds a literal may be unloaded.
    std::weak_ptr<void> state;
    known_device* next;
  };
  known_device* devices = nullptr;  ///< A plain list, which costs every user's build least.
  /// Under HIP a wait for any whole device breaks every capture in the process.
  std::mutex capture_mutex;
  /// For loaded kernels. No function's address has the top bit set.
  std::atomic<std::uintptr_t> next_kernel_identity{~(UINTPTR_MAX >> 1)};

  /// Never destroyed, since handles may be statics themselves.
  [[gnu::cold, gnu::noinline]] static process_state& get() {
    static auto* const instance = new process_state;
    return *instance;
  }

  [[gnu::cold, gnu::noinline]] std::weak_ptr<void>& device(const device_id& id) {
    const ki::detail::text name = ki::detail::text_of(id);
    for (known_device* known = devices; known != nullptr; known = known->next) {
      if (std::strcmp(known->name.c_str(), name.c_str()) == 0) return known->state;
    }
    devices = new known_device{name, {}, devices};
    return devices->state;
  }
};

/// A buffer works on every queue at once, and may be dropped with work still queued. So:
/// - with one queue, allocations and frees are simply ordered on it;
/// - with several, an allocation is complete when it returns, and a free waits for each queue;
/// - a borrowed stream may already be destroyed and is never touched here, so while one may have
///   work, frees are collected, and carried out together after a wait for the whole device.
///   So they are with several queues, if the pool would not wait for a free on another stream.
template <Runtime R>
class device_state {
  using stream = typename R::stream;

 public:
  [[gnu::cold]] static std::shared_ptr<device_state> of(int index) {
    const std::lock_guard lock(process_state::get().devices_mutex);
    const int count = R::device_count();
    if (index < 0 || index >= count) {
      ki::detail::fail("backend", 0,
                       ki::detail::format("there is no %s device %d: this machine has %d", R::name, index, count));
    }
    std::weak_ptr<void>& known = process_state::get().device({R::name, index});
    auto state = std::static_pointer_cast<device_state>(known.lock());
    if (state == nullptr) {
      const device_scope<R> scope(index);
      known = state = std::shared_ptr<device_state>(new device_state(index));
    }
    return state;
  }

  /// Use `of`.
  [[gnu::cold]] explicit device_state(int index) : facts_(R::describe(index)), pool_(R::create_pool(index)) {
    R::configure_pool(pool_.get());
  }
  [[gnu::cold]] ~device_state() {
    if (!quietly([&] { free_postponed(); })) quietly([&] { free_postponed(); });
  }
  device_state(const device_state&) = delete;
  device_state& operator=(const device_state&) = delete;

  const device_facts& facts() const { return facts_; }
  int index() const { return facts_.info.id.index; }

  /// Runs `action` on this device, alone.
  template <class Action>
  auto locked(const Action& action) {
    const std::lock_guard lock(mutex_);
    const device_scope<R> scope(index());
    return action();
  }

  /// The same, for destructors, which may run while the runtime unloads. Returns whether it worked.
  template <class Action>
  bool quietly(const Action& action) noexcept {
    try {
      locked(action);
      return true;
    } catch (...) {
      return false;
    }
  }

  /// Waits for all work on the device.
  void drain() noexcept {
    if (!quietly(synchronize_device)) quietly(synchronize_device);
  }

  [[gnu::cold, gnu::noinline]] void add_queue(stream queue, bool is_borrowed) {
    locked([&] {
      // Memory allocated on the only queue so far is not yet valid on any other.
      if (has_one_queue()) R::record(allocated_.get(), queues_.front());
      R::wait(queue, allocated_.get());
      if (is_borrowed) {
        ++borrowed_;
        borrowed_work_ = true;
      } else {
        queues_.push_back(queue);
      }
    });
  }

  [[gnu::cold, gnu::noinline]] void remove_queue(stream queue, bool is_borrowed) noexcept {
    bool is_idle = false;
    if (!is_borrowed) {
      try {
        const device_scope<R> scope(index());
        R::synchronize(queue);
        is_idle = true;
      } catch (const backend_error&) {  // NOLINT(bugprone-empty-catch): treated as still busy
      }
    }
    const std::lock_guard lock(mutex_);
    borrowed_work_ = borrowed_work_ || !is_idle;
    if (is_borrowed) {
      --borrowed_;
    } else {
      std::erase(queues_, queue);
    }
  }

  [[gnu::cold, gnu::noinline]] static std::shared_ptr<void> allocate(const std::shared_ptr<device_state>& device,
                                                                     std::size_t bytes) {
    const std::shared_ptr<allocation> owner(new allocation{device, bytes});
    owner->address = device->locked([&] { return device->allocate_reclaiming(bytes); });
    return {owner, owner->address};
  }

  /// Records `enqueue(stream)` on a stream that nobody else can reach.
  template <class Enqueue>
  owned<typename R::graph, R::destroy_graph> capture(const Enqueue& enqueue) {
    return locked([&] {
      const std::lock_guard lock(process_state::get().capture_mutex);
      // The stream is kept only after a success, since HIP leaves that of a failed capture unusable.
      owned_stream capturing = std::move(capture_stream_);
      if (!capturing) capturing = owned_stream(R::create_stream(priority::normal, false));
      R::begin_capture(capturing.get());
      try {
        enqueue(capturing.get());
      } catch (...) {
        R::abandon_capture(capturing.get());
        throw;
      }
      owned<typename R::graph, R::destroy_graph> captured(R::end_capture(capturing.get()));
      capture_stream_ = std::move(capturing);
      return captured;
    });
  }

 private:
  static constexpr std::size_t most_postponed_bytes = std::size_t{256} << 20;
  static constexpr std::size_t most_postponed_frees = 1024;

  struct allocation {
    std::shared_ptr<device_state> device;
    std::size_t bytes;
    void* address = nullptr;
    ~allocation() {
      if (address != nullptr) device->release(address, bytes);
    }
  };

  static void synchronize_device() {
    const std::lock_guard lock(process_state::get().capture_mutex);
    R::synchronize_device();
  }

  bool has_one_queue() const { return queues_.size() == 1 && borrowed_ == 0; }

  void* allocate_reclaiming(std::size_t bytes) {
    if (borrowed_work_ && borrowed_ == 0) free_postponed();
    try {
      return allocate_from_pool(bytes);
    } catch (const backend_error& error) {
      if (!R::is_out_of_memory(error)) throw;
    }
    return allocate_after_trimming(bytes);
  }

  void* allocate_from_pool(std::size_t bytes) {
    if (has_one_queue()) return R::allocate(bytes, pool_.get(), queues_.front());
    void* address = R::allocate(bytes, pool_.get(), idle_stream_.get());
    try {
      R::synchronize(idle_stream_.get());
    } catch (...) {
      postponed_.push_back(address);
      throw;
    }
    return address;
  }

  [[gnu::cold, gnu::noinline]] void* allocate_after_trimming(std::size_t bytes) {
    free_postponed();
    synchronize_device();
    R::trim_pool(pool_.get());
    try {
      return allocate_from_pool(bytes);
    } catch (const backend_error& error) {
      ki::detail::fail(error.call(), error.code(),
                       ki::detail::format("cannot allocate %zu bytes on %s: %s", bytes,
                                          ki::detail::text_of(facts_.info.id).c_str(), error.what()));
    }
  }

  [[gnu::cold]] void release(void* address, std::size_t bytes) noexcept {
    bool freed = false;
    quietly([&] {
      if (borrowed_work_ || (R::pool_reuses_early && !has_one_queue())) return;
      const stream after = has_one_queue() ? queues_.front() : freeing_stream_.get();
      for (const stream queue : queues_) {
        if (queue == after) continue;
        R::record(reached_.get(), queue);
        R::wait(after, reached_.get());
      }
      R::free(address, after);
      freed = true;
    });
    if (freed) return;
    {
      const std::lock_guard lock(mutex_);
      postponed_.push_back(address);
      postponed_bytes_ += bytes;
      if (postponed_bytes_ < most_postponed_bytes && postponed_.size() < most_postponed_frees) return;
    }
    quietly([&] { free_postponed(); });
  }

  [[gnu::cold, gnu::noinline]] void free_postponed() {
    if (postponed_.empty() && !borrowed_work_) return;
    synchronize_device();
    borrowed_work_ = borrowed_ > 0;
    for (; !postponed_.empty(); postponed_.pop_back()) R::free(postponed_.back(), freeing_stream_.get());
    postponed_bytes_ = 0;
  }

  using owned_stream = owned<stream, R::destroy_stream>;
  using owned_event = owned<typename R::event, R::destroy_event>;

  device_facts facts_;
  owned<typename R::pool, R::destroy_pool> pool_;
  owned_stream idle_stream_{R::create_stream(priority::normal, false)};
  owned_stream freeing_stream_{R::create_stream(priority::normal, false)};
  owned_stream capture_stream_;
  owned_event allocated_{R::create_event(false)};
  owned_event reached_{R::create_event(false)};

  std::mutex mutex_;
  std::vector<stream> queues_;
  int borrowed_ = 0;
  bool borrowed_work_ = false;  ///< Whether a stream that is not in `queues_` may have work.
  std::vector<void*> postponed_;
  std::size_t postponed_bytes_ = 0;
};

}  // namespace ki::gpu
