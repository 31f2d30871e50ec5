// From options to a geometry, and from a geometry to dispatches: pure functions over plain limits.
#pragma once

#include <cstdint>
#include <ki/detail/function_ref.hpp>
#include <ki/detail/shape.hpp>
#include <ki/detail/validate.hpp>
#include <ki/device.hpp>
#include <ki/geometry.hpp>

namespace ki::detail {

/// The size that streams memory best on a GPU, where occupancy does not say otherwise.
inline constexpr std::int64_t favoured_group_size = 256;

inline bool is_auto_sized(const launch_options& options, const attributes& promised) {
  return options.ndrange && !options.work_group_size && !promised.required_work_group_size;
}

/// The most work-items that a group may have; at least 1, which validation may yet refuse.
inline std::int64_t group_budget(std::int64_t cap, const launch_facts& facts) {
  std::int64_t budget = least(cap, least(facts.device.max_work_group_size, facts.kernel.max_work_group_size));
  budget = least(budget, max_supported_group_size);
  if (facts.attributes.max_work_group_size != 0) budget = least(budget, facts.attributes.max_work_group_size);
  if (facts.local.per_item != 0) {
    const std::size_t spare = facts.kernel.max_local_bytes - least(facts.local.fixed, facts.kernel.max_local_bytes);
    budget = static_cast<std::int64_t>(least(static_cast<std::size_t>(budget), spare / facts.local.per_item));
  }
  return greatest(budget, 1);
}

/// The size within `budget` that keeps most work-items resident, given `resident_groups(size)`.
/// Among sizes that nearly tie, the one nearest the favoured size wins.
template <class Occupancy>
std::int64_t advise_group_size(std::int64_t budget, std::int64_t lockstep, const Occupancy& resident_groups) {
  const std::int64_t step = greatest(lockstep, 32);
  if (budget <= step) return budget;
  std::int64_t best = step;
  double best_score = 0;
  for (std::int64_t size = step; size <= budget; size += step) {
    const auto distance = static_cast<double>(greatest(size, favoured_group_size)) /
                          static_cast<double>(least(size, favoured_group_size));
    const double score = static_cast<double>(resident_groups(size) * size) * (0.88 + 0.12 / distance);
    if (score > best_score) {
      best = size;
      best_score = score;
    }
  }
  return best;
}

/// Shapes at most `advised` work-items over a range that is not empty.
inline index3 choose_group(const index3& ndrange, std::int64_t advised, std::int64_t budget,
                           const launch_facts& facts) {
  const device_limits& device = facts.device;
  const std::int64_t lockstep = device.lockstep_width;
  // Smaller groups, where the advised ones would leave multiprocessors idle.
  const std::int64_t share = ndrange.count() / device.multiprocessors / lockstep * lockstep;
  const std::int64_t target = least(advised, greatest(share, lockstep));

  index3 smallest{1, 1, 1};
  if (const static_size& bound = facts.attributes.max_num_groups) {
    for (int axis = 0; axis < 3; ++axis) smallest[axis] = ceil_div(ndrange[axis], (*bound)[axis]);
    bool fits = smallest.count() <= budget;
    for (int axis = 0; axis < 3; ++axis) fits = fits && smallest[axis] <= device.max_work_group_extent[axis];
    if (!fits) {
      refuse(
          "ndrange %s needs groups of %s to keep the kernel's max_num_groups attribute of %s, but a group may "
          "have %ld work-items within %s",
          text_of(ndrange).c_str(), text_of(smallest).c_str(), text_of(*bound).c_str(), budget,
          text_of(device.max_work_group_extent).c_str());
    }
  }
  // A small target may leave no shape that wastes little; a larger one has more to choose from.
  for (std::int64_t items = greatest(target, smallest.count());; items = least(2 * items, advised)) {
    shape_search search(ndrange, smallest, device.max_work_group_extent, items, lockstep);
    const index3 size = search.best();
    if (!search.is_poor() || items >= least(advised, ndrange.count())) return size;
  }
}

/// The launch table, for options that `validate_options` accepts. `advised` serves auto-sizing.
inline geometry plan_geometry(const launch_options& options, const launch_facts& facts, std::int64_t advised) {
  const std::int64_t cap = options.max_work_group_size.value;
  const static_size& required = facts.attributes.required_work_group_size;
  geometry chosen{*options.ndrange, *options.num_groups, *options.work_group_size};
  if (required && !options.work_group_size) chosen.work_group_size = *required;
  if (is_auto_sized(options, facts.attributes) && chosen.ndrange.count() > 0) {
    chosen.work_group_size = choose_group(chosen.ndrange, advised, group_budget(cap, facts), facts);
  }
  const index3& size = chosen.work_group_size;
  validate_group(size, cap, facts);
  for (int axis = 0; axis < 3 && options.ndrange; ++axis) {
    chosen.num_groups[axis] = ceil_div(chosen.ndrange[axis], size[axis]);
  }
  validate_groups(chosen.num_groups, size, facts);
  for (int axis = 0; axis < 3 && !options.ndrange; ++axis) chosen.ndrange[axis] = chosen.num_groups[axis] * size[axis];
  chosen.local_bytes = facts.local.bytes(size.count());
  return chosen;
}

/// On each axis, for the library's own entries.
inline constexpr std::int64_t max_items_per_dispatch = UINT32_MAX;

/// The most groups of a size that one dispatch takes on each axis.
inline index3 dispatch_capacity(const index3& size, const device_limits& device,
                                std::int64_t most_items = max_items_per_dispatch) {
  index3 capacity;
  for (int axis = 0; axis < 3; ++axis) {
    capacity[axis] = least(device.max_num_groups[axis], least(device.max_items_per_axis, most_items) / size[axis]);
  }
  return capacity;
}

/// Calls `dispatch(first_group, num_groups)` for each piece of a grid, and never for an empty one.
[[gnu::cold, gnu::noinline]] inline void cut_grid(const index3& groups, const index3& capacity,
                                                  function_ref<index3, index3> dispatch) {
  if (groups.count() == 0) return;
  index3 piece;
  for (index3 first; first.z < groups.z; first.z += piece.z) {
    piece.z = least(capacity.z, groups.z - first.z);
    for (first.y = 0; first.y < groups.y; first.y += piece.y) {
      piece.y = least(capacity.y, groups.y - first.y);
      for (first.x = 0; first.x < groups.x; first.x += piece.x) {
        piece.x = least(capacity.x, groups.x - first.x);
        dispatch(first, piece);
      }
    }
  }
}

/// The same, but the usual grid of one piece costs neither a loop nor the time to compile one.
template <class Dispatch>
void split_grid(const index3& groups, const index3& capacity, const Dispatch& dispatch) {
  if (groups.count() > 0 && groups.x <= capacity.x && groups.y <= capacity.y && groups.z <= capacity.z)
    return dispatch(index3{}, groups);
  cut_grid(groups, capacity, dispatch);
}

}  // namespace ki::detail
