// The runtime-API parameter of the shared GPU backend, and the small types that it speaks in.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ki/concepts.hpp>
#include <ki/device.hpp>
#include <utility>

namespace ki::gpu {

/// A struct of static functions, most of them from `runtime_calls.inc`. They throw
/// `ki::backend_error`, but for those that release something, which cannot fail.
template <class R>
concept Runtime = RawItem<typename R::raw_item> && requires(typename R::stream stream) {
  { R::name } -> std::convertible_to<const char*>;
  { R::device_count() } -> std::same_as<int>;
  R::synchronize(stream);
};

struct kernel_handle {
  const void* address = nullptr;  ///< A `__global__` function, or a module's handle of one.
  bool from_module = false;
};

struct kernel_facts {
  int max_group_size = 0;
  std::size_t static_local_bytes = 0;
  bool can_wait = false;  ///< Whether it was compiled for an architecture with dependent launch.
};

struct device_facts {
  device_info info;
  bool has_resident_dispatch = false;
};

/// How an entry relates to its neighbours in the queue.
enum overlap : int {  // NOLINT(performance-enum-size): a kernel parameter
  no_overlap,
  starts_early,       ///< It is launched while the kernel before it ends, and waits for that first.
  also_signals_early  ///< It also lets the next kernel be launched at once.
};

/// One parameter, since CUDA takes 0.2 microseconds longer to launch a kernel that has two. Its name
/// is short, since each character of a kernel's symbol adds 1.5 nanoseconds.
template <class Entry>
struct packet {
  Entry entry;
  int mode = no_overlap;
};

template <class Entry>
inline constexpr std::size_t unaliased_pointers = 0;
template <class Entry>
  requires(Entry::unaliased_pointers > 0)
inline constexpr std::size_t unaliased_pointers<Entry> = Entry::unaliased_pointers;

/// AMD's runtimes disagree on what `maxGridSize` means, and report none of these.
inline device_limits with_amd_limits(device_limits limits) {
  limits.max_num_groups = {INT32_MAX, 65535, 65535};
  limits.max_items_per_axis = UINT32_MAX;
  limits.max_argument_bytes = 4096 - sizeof(overlap);
  return limits;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail(const char* call, int code, const char* reason) {
  ki::detail::fail(call, code, ki::detail::format("%s failed: %s (error %d)", call, reason, code));
}

/// Owns one of the runtime's handles. Each kind of std::unique_ptr would add 30 functions to every build.
template <class Handle, auto Release>
class owned {
 public:
  owned() = default;
  explicit owned(Handle handle) : handle_(handle) {}
  owned(owned&& other) noexcept : handle_(other.handle_) { other.handle_ = nullptr; }
  owned& operator=(owned other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~owned() {
    if (handle_ != nullptr) Release(handle_);
  }

  Handle get() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  Handle handle_ = nullptr;
};

/// Makes a device the thread's current one, and then puts back the one before.
template <Runtime R>
class device_scope {
 public:
  [[gnu::noinline]] explicit device_scope(int device) : device_(device), before_(R::current_device()) {
    if (before_ != device_) R::set_device(device_);
  }
  [[gnu::noinline]] ~device_scope() {
    if (before_ != device_) R::restore_device(before_);
  }
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;

 private:
  int device_;
  int before_;
};

}  // namespace ki::gpu
