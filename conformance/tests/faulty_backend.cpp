#include "faulty_backend.hpp"

#include <atomic>
#include <cstring>
#include <string>

#include "memory_model.hpp"

namespace faulty {
namespace {

/// Room past an allocation, so that a fault that overruns it fails a rule and not the process.
constexpr std::size_t slack = 256;

/// Range kernels queued since the last wait.
int unfinished = 0;

std::shared_ptr<void> offset_by(const std::shared_ptr<void>& memory, std::size_t bytes) {
  return {memory, static_cast<std::byte*>(memory.get()) + bytes};
}

}  // namespace

ki::emulator::profile backend::real_device() {
  ki::emulator::profile gpu = ki::emulator::mi300x;
  gpu.limits.multiprocessors = 8;
  gpu.limits.max_local_bytes += slack;
  if (is(fault::group_size_overstated) || is(fault::launch_error_swallowed)) gpu.limits.max_work_group_size = 512;
  if (is(fault::kernel_limit_overstated)) gpu.registers_per_item = 160;
  if (is(fault::z_extent_overstated)) gpu.limits.max_work_group_extent.z = 64;
  if (is(fault::local_memory_overstated)) gpu.limits.max_local_bytes = std::size_t{48} << 10;
  return gpu;
}

std::shared_ptr<const ki::device_info> backend::reported_device() {
  ki::device_limits limits = ki::emulator::mi300x.limits;
  limits.multiprocessors = is(fault::no_multiprocessors) ? 0 : 8;
  if (is(fault::sub_group_size_not_a_power_of_two)) limits.sub_group_size = 48;
  if (is(fault::grid_limit_overstated)) limits.max_num_groups.y = INT32_MAX;
  if (is(fault::argument_limit_overstated)) limits.max_argument_bytes = 32'760;
  return std::make_shared<ki::device_info>(ki::device_info{{"faulty", 0}, "a faulty device", limits});
}

void backend::dispatch_erased(ki::grid shape, const std::shared_ptr<const void>& entry, std::size_t entry_bytes,
                              run_item run) const {
  if (recorded_)
    return recorded_->push_back([=](const backend& be) { be.dispatch_erased(shape, entry, entry_bytes, run); });
  if (is(fault::other_threads_launches_lost) && std::this_thread::get_id() != creator_) return;

  const ki::index3 size = shape.work_group_size;
  ki::index3& groups = shape.num_groups;
  shape.local_bytes += slack;
  if (is(fault::last_group_dropped) && groups.x > 1) --groups.x;
  if (is(fault::z_groups_dropped)) groups.z = 1;
  if (is(fault::group_rounded_up_to_sub_groups) && size.count() == size.x)
    shape.work_group_size.x = ki::detail::round_up(size.x, 64);
  if (is(fault::work_items_counted_in_32_bits) && groups.x * size.x > INT32_MAX) groups.x = 1;
  // Two groups at a time run as the halves of one, and so have the same local memory.
  const bool pairs =
      is(fault::local_memory_shared_between_groups) && groups.x % 2 == 0 && size.count() == size.x && size.x <= 512;
  if (pairs) {
    groups.x /= 2;
    shape.work_group_size.y = 2;
  }
  if (is(fault::argument_limit_overstated) && entry_bytes > real_device().limits.max_argument_bytes) {
    throw ki::backend_error("dispatch", 0, "the arguments are too large");
  }
  const auto wrapped = [=](const ki::cpu::raw_item& real) {
    int barriers_passed = 0;
    item raw{&real, real.id, real.group, size, &barriers_passed};
    if (pairs) raw.group.x = 2 * real.group.x + std::exchange(raw.id.y, 0);
    memory_model::start_turn(raw.group.x, 0);
    first_barrier = [&real] { real.barrier(); };
    in_kernel = true;
    run(entry.get(), raw);
    in_kernel = false;
  };
  try {
    inner_.dispatch(shape, wrapped);
    if (memory_model::enabled) enqueue(memory_model::end_launch);
    if (is(fault::first_group_runs_twice)) inner_.dispatch({{1, 1, 1}, size, shape.local_bytes}, wrapped);
  } catch (const ki::backend_error&) {
    if (!is(fault::launch_error_swallowed)) throw;
  }
}

void backend::enqueue(const std::function<void()>& work) const {
  if (recorded_) return recorded_->push_back([=](const backend& be) { be.enqueue(work); });
  if (is(fault::kernels_jump_the_queue)) return work();
  if (is(fault::full_queue_drops_work) && ++unfinished > UINT16_MAX) return;
  inner_.dispatch({{1, 1, 1}, {1, 1, 1}}, [work](const ki::cpu::raw_item& /*real*/) { work(); });
}

/// Makes a race certain: the work of two threads is done before either goes on.
void backend::let_a_second_thread_catch_up() const {
  static std::atomic<int> arrived = 0;
  synchronize();
  ++arrived;
  while (arrived < 2) std::this_thread::yield();
}

std::shared_ptr<void> backend::allocate(std::size_t bytes) const {
  if (is(fault::out_of_memory_swallowed) && bytes > real_device().memory_bytes) return nullptr;
  if (is(fault::allocations_overlap)) {
    static const std::shared_ptr<void> arena = inner_.allocate(std::size_t{1} << 20);
    static std::size_t used = 0;
    return offset_by(arena, std::exchange(used, used + bytes / 128 * 128));
  }
  const std::shared_ptr<void> memory = inner_.allocate(bytes + slack);
  memory_model::add_allocation(memory, bytes);
  if (is(fault::allocation_misaligned)) return offset_by(memory, 8);
  // Freed memory is at once someone else's, who writes to it.
  return {memory.get(), [memory, bytes, own = *this](void* address) {
            if (is(fault::free_waits_for_one_queue)) own.synchronize();
            if (is(fault::free_ignores_queued_work) || is(fault::free_waits_for_one_queue))
              std::memset(address, 0x5a, bytes);
          }};
}

std::shared_ptr<void> backend::allocate_shared(std::size_t bytes, ki::memory_kind /*kind*/) const {
  const std::shared_ptr<void> memory = allocate(bytes);
  // The device's stale copy overwrites what the host has written meanwhile.
  if (is(fault::shared_memory_not_zero_copy)) enqueue([memory, bytes] { std::memset(memory.get(), 0, bytes); });
  return memory;
}

std::shared_ptr<void> backend::pin(void* memory, std::size_t bytes) const {
  if (!is(fault::pinning_makes_a_copy)) return inner_.pin(memory, bytes);
  const std::shared_ptr<void> staged = allocate(bytes);
  std::memcpy(staged.get(), memory, bytes);
  return staged;
}

void backend::copy(void* to, const void* from, std::size_t bytes) const {
  if (recorded_) {
    if (!is(fault::graph_drops_copies)) recorded_->emplace_back([=](const backend& be) { be.copy(to, from, bytes); });
    return;
  }
  const bool within_device = !inner_.is_pageable(to) && !inner_.is_pageable(from);
  if (is(fault::copy_rounds_down_to_words)) bytes -= bytes % 4;
  if (is(fault::copy_rounds_up_to_words) && within_device) bytes = ki::detail::round_up(bytes, 4);
  if (is(fault::copy_size_in_16_bits)) bytes = static_cast<std::uint16_t>(bytes);
  if (is(fault::copy_jumps_the_queue) || (is(fault::device_copies_jump_the_queue) && within_device)) {
    std::memcpy(to, from, bytes);
  } else {
    inner_.copy(to, from, bytes);
  }
}

void backend::synchronize() const {
  if (is(fault::wait_returns_early)) return;
  if (is(fault::full_queue_drops_work)) unfinished = 0;
  try {
    inner_.synchronize();
  } catch (const std::exception& error) {
    if (is(fault::assertion_text_lost) && dynamic_cast<const ki::backend_error*>(&error) != nullptr)
      throw ki::backend_error("synchronize", 0, "a kernel failed");
    const bool diverged = std::string(error.what()).contains("reached a barrier");
    if (!is(diverged ? fault::divergent_barrier_ignored : fault::kernel_error_swallowed)) throw;
  }
}

void backend::finish_graph(native_graph& graph, const std::vector<native_graph>& calls) const {
  if (is(fault::update_ignored) && graph) return;
  graph = [calls, replays = std::make_shared<int>(0)](const backend& be) {
    if (is(fault::graph_runs_only_once) && (*replays)++ > 0) return;
    for (const native_graph& call : calls) call(be);
  };
  if (is(fault::capture_runs_the_work)) graph(*this);
}

}  // namespace faulty
