// The emulator: the CPU under a GPU's limits and wave width, with checks that a GPU lacks.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ki/concepts.hpp>
#include <ki/cpu/group_runner.hpp>
#include <memory>
#include <string_view>

namespace ki::emulator {

/// A GPU to stand in for. Copy one of those below and change it to make your own.
struct profile {
  std::string_view name = "custom";
  device_limits limits{};
  std::size_t memory_bytes = std::size_t{16} << 30;
  // The occupancy model: what one multiprocessor holds at once.
  int resident_items = 2048;
  int resident_groups = 32;
  std::size_t resident_local_bytes = std::size_t{64} << 10;
  int registers = 65536;
  /// What every kernel is taken to use. Raise it to see a kernel that is short of registers.
  int registers_per_item = 32;

  friend constexpr bool operator==(const profile&, const profile&) = default;
};

inline constexpr profile mi300x{.name = "emulated AMD Instinct MI300X",
                                .limits = {.max_num_groups = {INT32_MAX, 65535, 65535},
                                           .max_items_per_axis = UINT32_MAX,
                                           .max_argument_bytes = 4092,
                                           .multiprocessors = 304,
                                           .sub_group_size = 64,
                                           .lockstep_width = 64},
                                .memory_bytes = std::size_t{192} << 30,
                                .registers = 131072};

inline constexpr profile h100{.name = "emulated NVIDIA H100",
                              .limits = {.max_work_group_extent = {1024, 1024, 64},
                                         .max_num_groups = {INT32_MAX, 65535, 65535},
                                         .max_local_bytes = std::size_t{227} << 10,
                                         .max_argument_bytes = 32760,
                                         .multiprocessors = 132,
                                         .sub_group_size = 32,
                                         .lockstep_width = 32},
                              .memory_bytes = std::size_t{80} << 30,
                              .resident_local_bytes = std::size_t{228} << 10};

enum class order : std::uint8_t { shuffled, forward, reverse };

/// The order of groups, and of work-items between barriers. One seed always gives one run.
struct schedule {
  emulator::order order = order::shuffled;
  std::uint64_t seed = 1;
};

/// The byte that fills new global and local memory: NaN as a float, -1 as an integer.
inline constexpr unsigned char poison = 0xff;

class queue;

/// Work runs only at a wait, on the waiting thread, and a fault in it is thrown from that wait.
/// Handles with equal profiles are queues of one device.
class backend {
 public:
  using raw_item = cpu::raw_item;
  static constexpr bool recovers_from_faults = true;

  class event {
   public:
    void synchronize() const;
    std::chrono::duration<double> since(const event& start) const;

   private:
    friend class backend;
    std::weak_ptr<queue> queue_;
    std::uint64_t position_ = 0;
    std::shared_ptr<std::chrono::steady_clock::time_point> time_;
  };

  static int device_count() { return 1; }
  static bool available() { return true; }

  backend() : backend(mi300x) {}
  explicit backend(const profile& gpu, schedule how = {});
  /// Device 0 is an `mi300x`.
  explicit backend(int device);

  friend bool operator==(const backend&, const backend&) = default;

  const device_info& device() const;

  template <class Entry>
  ki::kernel_limits kernel_limits(const Entry& /*entry*/) const {
    return {largest_group(), device().limits.max_local_bytes};
  }

  template <class Entry>
  int resident_groups(const Entry& /*entry*/, int size, std::size_t local_bytes) const {
    return model_occupancy(size, local_bytes);
  }

  template <class Entry>
  void dispatch(const grid& shape, const Entry& entry) const {
    const std::shared_ptr<const void> copy(static_cast<const void*>(new Entry(entry)), destroy<Entry>);
    const auto width = static_cast<int>(device().limits.sub_group_size);
    enqueue(cpu::make_group_job(shape, *static_cast<const Entry*>(copy.get()), width), copy, sizeof(Entry));
  }

  std::shared_ptr<void> allocate(std::size_t bytes) const;
  std::shared_ptr<void> allocate_shared(std::size_t bytes, memory_kind /*kind*/) const { return allocate(bytes); }
  std::shared_ptr<void> pin(void* memory, std::size_t bytes) const;
  bool is_pageable(const void* address) const;
  void copy(void* to, const void* from, std::size_t bytes) const;
  void synchronize() const;

  backend new_queue(priority urgency) const;
  event record_event() const;
  void wait_for(const event& marker) const;

 private:
  template <class Entry>
  static void destroy(const void* entry) {
    delete static_cast<const Entry*>(entry);
  }

  int largest_group() const;
  int model_occupancy(int size, std::size_t local_bytes) const;
  void enqueue(const cpu::group_job& job, const std::shared_ptr<const void>& entry, std::size_t entry_bytes) const;

  std::shared_ptr<queue> queue_;
};

}  // namespace ki::emulator
