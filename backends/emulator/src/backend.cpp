#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ki/cpu/memory.hpp>
#include <ki/emulator.hpp>
#include <ki/error.hpp>
#include <ki/print.hpp>
#include <ki/range.hpp>
#include <memory>
#include <string>
#include <vector>

#include "execution.hpp"
#include "queue.hpp"

namespace ki::emulator {
namespace {

using ki::detail::format;

void validate(const profile& gpu) {
  const device_limits& limits = gpu.limits;
  const auto within = [](const char* field, std::int64_t value, std::int64_t least, std::int64_t most) {
    if (value < least || value > most)
      ki::detail::refuse("a profile's %s is %ld; it must be from %ld to %ld", field, value, least, most);
  };
  within("max_work_group_size", limits.max_work_group_size, 1, cpu::max_group_size);
  within("sub_group_size", limits.sub_group_size, 1, 64);
  if ((limits.sub_group_size & (limits.sub_group_size - 1)) != 0) {
    ki::detail::refuse("a profile's sub_group_size is %ld; it must be a power of two", limits.sub_group_size);
  }
  within("lockstep_width", limits.lockstep_width, 1, cpu::max_group_size);
  within("multiprocessors", limits.multiprocessors, 1, 1 << 20);
  within("max_items_per_axis", limits.max_items_per_axis, limits.max_work_group_size, INT64_MAX);
  for (int axis = 0; axis < 3; ++axis) {
    within("max_work_group_extent", limits.max_work_group_extent[axis], 1, INT64_MAX);
    within("max_num_groups", limits.max_num_groups[axis], 1, INT64_MAX);
  }
  within("resident_items", gpu.resident_items, limits.max_work_group_size, INT32_MAX);
  within("resident_groups", gpu.resident_groups, 1, INT32_MAX);
  within("registers_per_item", gpu.registers_per_item, 1, gpu.registers / limits.lockstep_width);
}

/// Devices are never forgotten, so an index always means one profile.
std::shared_ptr<emulated_device> device_for(const profile& gpu) {
  validate(gpu);
  const auto lock = lock_emulator();
  static std::vector<std::shared_ptr<emulated_device>> devices;
  for (const auto& known : devices) {
    if (known->gpu == gpu) return known;
  }
  const device_info info{{"emulator", static_cast<int>(devices.size())}, std::string(gpu.name), gpu.limits};
  auto& added = devices.emplace_back(std::make_shared<emulated_device>(emulated_device{gpu, info}));
  added->gpu.name = added->info.name;
  return added;
}

const profile& only_profile(int device) {
  if (device != 0) throw backend_error("backend", 0, format("there is no emulator device %d: give a profile", device));
  return mi300x;
}

}  // namespace

backend::backend(const profile& gpu, schedule how) : queue_(std::make_shared<queue>(device_for(gpu), how)) {}

backend::backend(int device) : backend(only_profile(device)) {}

const device_info& backend::device() const { return queue_->device()->info; }

int backend::largest_group() const {
  const profile& gpu = queue_->device()->gpu;
  const std::int64_t width = gpu.limits.lockstep_width;
  return static_cast<int>(
      std::min(gpu.limits.max_work_group_size, gpu.registers / gpu.registers_per_item / width * width));
}

int backend::model_occupancy(int size, std::size_t local_bytes) const {
  const profile& gpu = queue_->device()->gpu;
  const int lanes = ki::detail::round_up(size, static_cast<int>(gpu.limits.lockstep_width));
  const int groups = std::min(
      {gpu.resident_groups, std::max(gpu.resident_items / lanes, 1), gpu.registers / gpu.registers_per_item / lanes});
  // The collectives' scratch is static on a real device, and only some kernels have it.
  const std::size_t bytes = local_bytes - std::min(local_bytes, collective_scratch_bytes);
  if (bytes == 0) return groups;
  const std::size_t room = std::max(gpu.resident_local_bytes, gpu.limits.max_local_bytes);
  return static_cast<int>(std::min(static_cast<std::size_t>(groups), room / bytes));
}

void backend::enqueue(const cpu::group_job& job, const std::shared_ptr<const void>& entry,
                      std::size_t entry_bytes) const {
  const device_limits& limits = device().limits;
  const grid& shape = job.shape;
  bool fits = shape.work_group_size.count() <= largest_group() && entry_bytes <= limits.max_argument_bytes &&
              shape.local_bytes <= limits.max_local_bytes + collective_scratch_bytes;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t size = shape.work_group_size[axis];
    const std::int64_t groups = shape.num_groups[axis];
    fits = fits && size >= 1 && size <= limits.max_work_group_extent[axis] && groups >= 1 &&
           groups <= limits.max_num_groups[axis] && groups <= limits.max_items_per_axis / size;
  }
  if (!fits) {
    throw backend_error(
        "dispatch", 0,
        format("%s would reject a dispatch of %s groups of %s, with %zu bytes of local memory and %zu of arguments",
               device().name.c_str(), to_string(shape.num_groups).c_str(), to_string(shape.work_group_size).c_str(),
               shape.local_bytes, entry_bytes));
  }
  const auto lock = lock_emulator();
  const schedule how{queue_->how().order, queue_->how().seed * 0x9e3779b97f4a7c15 + queue_->end()};
  queue_->push([job, entry, how] { execute(job, how); });
}

std::shared_ptr<void> backend::allocate(std::size_t bytes) const {
  const auto lock = lock_emulator();
  const std::shared_ptr<emulated_device>& owner = queue_->device();
  if (bytes > owner->gpu.memory_bytes - owner->allocated_bytes) {
    throw backend_error("allocate", 0,
                        format("out of memory: cannot allocate %zu bytes on %s, which has %zu left", bytes,
                               owner->info.name.c_str(), owner->gpu.memory_bytes - owner->allocated_bytes));
  }
  const std::shared_ptr<void> memory = cpu::allocate_bytes(bytes);
  std::memset(memory.get(), poison, bytes);
  const auto known = owner->reachable.emplace(reinterpret_cast<std::uintptr_t>(memory.get()), bytes);
  owner->allocated_bytes += bytes;
  return {memory.get(), [owner, memory = memory, known](void* /*address*/) mutable {
            const auto release_lock = lock_emulator();
            owner->allocated_bytes -= known->second;
            owner->reachable.erase(known);
            for (queue* user : owner->queues) user->hold(memory);
            memory.reset();
          }};
}

std::shared_ptr<void> backend::pin(void* memory, std::size_t bytes) const {
  const auto lock = lock_emulator();
  const std::shared_ptr<emulated_device>& owner = queue_->device();
  const auto known = owner->reachable.emplace(reinterpret_cast<std::uintptr_t>(memory), bytes);
  return {memory, [owner, known](void* /*address*/) {
            const auto release_lock = lock_emulator();
            for (queue* user : owner->queues) user->run_until(user->end());
            owner->reachable.erase(known);
          }};
}

bool backend::is_pageable(const void* address) const {
  const auto lock = lock_emulator();
  const auto& reachable = queue_->device()->reachable;
  const auto wanted = reinterpret_cast<std::uintptr_t>(address);
  auto after = reachable.upper_bound(wanted);
  if (after == reachable.begin()) return true;
  --after;
  return wanted - after->first >= after->second;
}

void backend::copy(void* to, const void* from, std::size_t bytes) const {
  queue_->push([=] { std::memcpy(to, from, bytes); });
}

void backend::synchronize() const {
  const auto lock = lock_emulator();
  queue_->wait_until(queue_->end());
}

backend backend::new_queue(priority /*urgency*/) const { return backend(queue_->device()->gpu, queue_->how()); }

backend::event backend::record_event() const {
  event marker;
  marker.queue_ = queue_;
  marker.time_ = std::make_shared<std::chrono::steady_clock::time_point>();
  marker.position_ = queue_->push([time = marker.time_] { *time = std::chrono::steady_clock::now(); });
  return marker;
}

void backend::wait_for(const event& marker) const {
  // A queue that is gone has run all of its work.
  queue_->push([marker] {
    if (const auto source = marker.queue_.lock()) source->run_until(marker.position_);
  });
}

void backend::event::synchronize() const {
  const auto lock = lock_emulator();
  if (const auto source = queue_.lock()) source->wait_until(position_);
}

std::chrono::duration<double> backend::event::since(const event& start) const {
  start.synchronize();
  synchronize();
  return *time_ - *start.time_;
}

}  // namespace ki::emulator
