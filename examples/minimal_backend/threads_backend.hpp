// A complete backend, on std::jthread and std::barrier: one thread for each work-item of a group.
#pragma once

#include <barrier>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <ki/concepts.hpp>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace threads {

class backend {
 public:
  struct raw_item {
    ki::index3 id, group, size;
    std::byte* memory;
    std::barrier<>* meeting;

    ki::index3 local_id() const { return id; }
    ki::index3 group_id() const { return group; }
    ki::index3 local_size() const { return size; }
    std::byte* local_memory() const { return memory; }
    void barrier() const { meeting->arrive_and_wait(); }
  };

  const ki::device_info& device() const {
    static const ki::device_info info{{"threads", 0}, "standard threads", {.max_work_group_size = 8}};
    return info;
  }

  template <class Entry>
  void dispatch(const ki::grid& grid, const Entry& entry) const {
    const std::lock_guard in_order(*queue_);
    const ki::index3 size = grid.work_group_size;
    const std::shared_ptr<void> local = allocate(grid.local_bytes);
    std::barrier meeting(size.count());
    const auto run_item = [&](std::int64_t item) {
      for (std::int64_t group = 0; group < grid.num_groups.count(); ++group) {
        entry(raw_item{unflatten(item, size), unflatten(group, grid.num_groups), size,
                       static_cast<std::byte*>(local.get()), &meeting});
        if (size.count() > 1) meeting.arrive_and_wait();  // The next group reuses the local memory.
      }
    };
    std::vector<std::jthread> others;
    for (std::int64_t item = 1; item < size.count(); ++item) others.emplace_back(run_item, item);
    run_item(0);
  }

  std::shared_ptr<void> allocate(std::size_t bytes) const {
    constexpr std::size_t alignment = ki::allocation_alignment;
    void* memory = std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
    if (memory == nullptr) throw ki::backend_error("aligned_alloc", 0, "out of memory");
    return {memory, std::free};
  }

  void copy(void* to, const void* from, std::size_t bytes) const {
    const std::lock_guard in_order(*queue_);
    std::memcpy(to, from, bytes);
  }

  /// Work is done when its call returns, so only another thread's can still be running.
  void synchronize() const { const std::lock_guard in_order(*queue_); }

 private:
  static ki::index3 unflatten(std::int64_t position, const ki::index3& extents) {
    return {position % extents.x, position / extents.x % extents.y, position / extents.x / extents.y};
  }

  std::shared_ptr<std::mutex> queue_ = std::make_shared<std::mutex>();
};

static_assert(ki::check_backend<backend>());

}  // namespace threads
