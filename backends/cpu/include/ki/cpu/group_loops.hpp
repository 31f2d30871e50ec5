// Runs the groups of a launch as loops that vectorise, for as long as no work-item waits.
#pragma once

#include <cstdint>
#include <ki/cpu/group_runner.hpp>
#include <ki/cpu/range_loops.hpp>

namespace ki::cpu {

inline constexpr int sub_group_size = 32;

/// Returns early once an item has started fibers, which then run the rest.
template <class Entry>
KI_PASS_THROUGH inline void run_group(const Entry& entry, const group_job& job, const raw_item& shared) {
  const index3 size = shared.size;
  index3 inside = size;
  if constexpr (requires { entry.items_in_range(shared.group, size); })
    inside = entry.items_in_range(shared.group, size);
  const std::int64_t first_column = (first_group_of(entry).x + shared.group.x) * size.x;
  for (std::int64_t z = 0; z < size.z; ++z) {
    for (std::int64_t y = 0; y < size.y; ++y) {
      const auto item_at = [&](std::int64_t x, bool& on_fibers) {
        return raw_item{{x, y, z}, shared.group, size, shared.memory, sub_group_size, shared.runner, &on_fibers};
      };
      const std::int64_t in_range = y < inside.y && z < inside.z ? inside.x : 0;
      // With the global id itself as the counter, a compiler can peel a stencil's edge cases off the loop.
      for (std::int64_t column = first_column; column < first_column + in_range; ++column) {
        const std::int64_t x = column - first_column;
        bool on_fibers = false;
        if constexpr (requires { entry.run_in_range(shared); }) {
          entry.run_in_range(item_at(x, on_fibers));
        } else {
          entry(item_at(x, on_fibers));
        }
        if (on_fibers) return group_runner(shared.runner).finish_fibers();
      }
      if (in_range < size.x) [[unlikely]] {
        bool on_fibers = false;
        job.run_items(job.entry, item_at(in_range, on_fibers));
        if (on_fibers) return group_runner(shared.runner).finish_fibers();
      }
    }
  }
}

/// The entry is a copy, so that no store of the kernel's can change its arguments. Inlined into
/// its caller, g++ takes the vector loop for cold, and keeps its pointers on the stack.
template <class Entry>
[[gnu::flatten, gnu::noinline]] void run_groups(const Entry entry, const group_job& job, group_runner runner,
                                                std::int64_t begin, std::int64_t end) {
  expect_unchecked_views();
  const grid shape = job.shape;
  raw_item shared{
      {},     unflatten(begin, shape.num_groups), shape.work_group_size, runner.local_memory(), sub_group_size, runner,
      nullptr};
  for (std::int64_t next = begin; next < end; ++next) {
    run_group(entry, job, shared);
    if (++shared.group.x < shape.num_groups.x) continue;
    shared.group.x = 0;
    if (++shared.group.y < shape.num_groups.y) continue;
    shared.group.y = 0;
    ++shared.group.z;
  }
}

}  // namespace ki::cpu
