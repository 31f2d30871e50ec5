// The emulator's raw work-item, with the faults that lie in a kernel's view of the device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ki/emulator.hpp>

#include "faults.hpp"
#include "memory_model.hpp"

namespace faulty {

struct item {
  const ki::cpu::raw_item* real;
  ki::index3 id;
  ki::index3 group;
  ki::index3 size;
  int* barriers_passed;

  ki::index3 local_id() const {
    if (is(fault::local_axes_swapped)) return {id.y, id.x, id.z};
    if (is(fault::local_y_not_wrapped)) return {id.x, id.z * size.y + id.y, id.z};
    return {id.x, id.y, is(fault::local_z_always_zero) ? 0 : id.z};
  }
  ki::index3 group_id() const {
    if (is(fault::group_axes_swapped)) return {group.y, group.x, group.z};
    if (is(fault::group_ids_in_16_bits)) return ki::index_cast<std::int64_t>(ki::index_cast<std::uint16_t>(group));
    return {group.x + (is(fault::group_ids_start_at_one) ? 1 : 0), group.y, group.z};
  }
  ki::index3 local_size() const { return is(fault::local_size_flattened) ? ki::index3{size.count(), 1, 1} : size; }
  std::byte* local_memory() const { return real->local_memory() + (is(fault::local_memory_misaligned) ? 16 : 0); }

  void barrier() const {
    if (is(fault::empty_barrier) || (is(fault::only_first_barrier_waits) && *barriers_passed > 0) ||
        (is(fault::barrier_only_in_one_dimension) && size.count() > size.x) ||
        (is(fault::no_barrier_in_groups_of_one_wave) && size.count() <= sub_group_width()) ||
        (is(fault::barrier_only_in_first_group) && group.x > 0)) {
      return;
    }
    if (is(fault::barrier_within_one_wave)) return real->sub_group_barrier(0);
    real->barrier();
    memory_model::start_turn(group.x, ++*barriers_passed);
  }

  int sub_group_width() const { return is(fault::wave_width_hard_coded) ? 32 : real->sub_group_width(); }
  std::uint32_t shuffle(std::uint32_t word, int lane, std::uint64_t members) const {
    if (is(fault::shuffle_moves_16_bits)) word &= 0xffff;
    const std::uint32_t moved = real->shuffle(word, is(fault::shuffle_lane_in_5_bits) ? lane % 32 : lane, members);
    return is(fault::shuffle_assumes_full_wave) && members != UINT64_MAX ? 0 : moved;
  }
  std::uint64_t ballot(bool vote, std::uint64_t members) const {
    const std::uint64_t votes = real->ballot(vote, members);
    if (is(fault::ballot_in_32_bits)) return static_cast<std::uint32_t>(votes);
    return is(fault::ballot_counts_absent_lanes) ? votes | ~members : votes;
  }
  void sub_group_barrier(std::uint64_t members) const {
    if (is(fault::sub_group_barrier_is_group_wide)) return real->barrier();
    if (!is(fault::empty_sub_group_barrier)) real->sub_group_barrier(members);
  }
};

}  // namespace faulty
