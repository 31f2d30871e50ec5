// for_each as a launch: chooses the entry, the group size and the points for each work-item.
#pragma once

#include <cstdint>
#include <ki/detail/range_entry.hpp>
#include <ki/detail/tiling.hpp>
#include <ki/launch.hpp>
#include <ki/view.hpp>
#include <type_traits>

namespace ki::detail {

/// For a kernel with collectives, which are several times shorter at a constant size. Every GPU has this one.
template <bool HasFavouredSize>
inline constexpr attributes collective_kernel_attributes =
    HasFavouredSize ? attributes{.required_work_group_size = {favoured_group_size}} : range_kernel_attributes;

inline std::int64_t range_group_size(const device_limits& device) {
  if (device.lockstep_width == 1) return 1;
  return least(favoured_group_size, least(device.max_work_group_size, device.max_work_group_extent.x));
}

template <class A>
bool has_short_pitches([[maybe_unused]] const A& argument) {
  if constexpr (is_view<A>) {
    for (int axis = 1; axis < A::rank; ++axis) {
      if (!std::in_range<std::int32_t>(argument.pitch(axis) * element_bytes<A>)) return false;
    }
  }
  return true;
}

/// Whether no view overlaps another that might be written.
template <class... Args>
bool views_stand_apart(const Args&... arguments) {
  footprint spans[sizeof...(Args) + 1];
  bool written[sizeof...(Args) + 1]{};
  int count = 0;
  bool apart = true;
  [[maybe_unused]] const auto add = [&]<class A>([[maybe_unused]] const A& argument) {
    if constexpr (is_view<A>) {
      spans[count] = footprint(argument);
      written[count] = !std::is_const_v<typename A::element_type>;
      for (int other = 0; other < count; ++other) {
        apart = apart && !((written[count] || written[other]) && spans[count].overlaps(spans[other]));
      }
      ++count;
    }
  };
  (add(arguments), ...);
  return apart;
}

/// The groups that one dispatch takes. Tiles need no more of the planner, which spares each launch a
/// lookup and each build its code.
[[gnu::noinline]] inline std::int64_t tile_capacity(const kernel_probe& probe, std::int64_t group_size) {
  validate_kernel_fits({group_size, 1, 1},
                       {probe.device.limits, cached_figures(probe, 0).limits, {}, {}, probe.argument_bytes});
  return dispatch_capacity({group_size, 1, 1}, probe.device.limits).x;
}

template <class B, class Entry>
void launch_tiles(const B& be, dispatch_call<Entry>& call, std::int64_t group_size) {
  const std::int64_t capacity = tile_capacity(probe_of(be, call.entry), group_size);
  const std::int64_t groups = ceil_div(call.entry.tiles.items(), group_size);
  for (std::int64_t first = 0; first < groups; first += capacity) {
    call.shape = {
        {least(capacity, groups - first), 1, 1}, {group_size, 1, 1}, reserved_local_bytes<typename B::raw_item>};
    call.entry.group_offset = static_cast<std::uint32_t>(first);
    submit(be, call);
  }
}

/// Whether one point already takes more registers than the unrolled kernel may have. The kernel is then
/// limited by arithmetic, and unrolling would spill.
template <class B, class Entry>
bool is_short_of_registers(const B& be, const Entry& entry) {
  if (!HasOccupancy<B>) return false;
  const kernel_figures figures = cached_figures(probe_of(be, entry), favoured_group_size);
  return figures.advised_size * figures.resident_groups < unrolled_resident_groups * favoured_group_size;
}

/// Whether every coordinate, and every pitch in bytes, fits 32 bits.
template <int Rank, class Bound>
bool has_short_indices(const range<Rank>& box, const Bound& bound) {
  for (int axis = 0; axis < Rank; ++axis) {
    if (box.lower()[axis] < INT32_MIN || box.upper()[axis] > INT32_MAX) return false;
  }
  return bound.arguments.apply([](const auto&... arguments) { return (has_short_pitches(arguments) && ...); });
}

/// Whether the unrolled kernel's assumptions hold.
template <int Rank, class Bound>
bool can_unroll(const range<Rank>& box, const Bound& bound) {
  return has_short_indices(box, bound) && bound.arguments.apply([](const auto&... arguments) {
    return !range_kernel_traits<Bound>::sees_only_views || views_stand_apart(arguments...);
  });
}

/// The smallest size that needs no more groups than there are multiprocessors, up to the usual size.
inline std::int64_t tile_group_size(const device_limits& device, std::int64_t points) {
  return least(range_group_size(device), round_up(ceil_div(points, device.multiprocessors), device.lockstep_width));
}

/// Launches a range if it is small. It takes one more kernel, so only `repeat` pays its build time.
template <class B, int Rank, class Bound>
bool try_small_range(const B& be, const range<Rank>& box, const Bound& bound) {
  const device_limits& device = be.device().limits;
  const std::int64_t share = box.size() / device.multiprocessors;
  if (box.size() == 0 || share > 2 * favoured_group_size || !has_short_indices(box, bound)) return false;
  const std::int64_t size = tile_group_size(device, box.size());
  dispatch_call<small_range_entry<Rank, Bound>> call{{}, {{bound, box.lower(), {box, choose_tiles(box, size, 1)}}}};
  launch_tiles(be, call, size);
  return true;
}

/// One piece of a range, of at most `max_tiled_points`.
template <class B, int Rank, class Bound>
void launch_range(const B& be, const range<Rank>& box, const Bound& bound) {
  const device_limits& device = be.device().limits;
  const std::int64_t share = box.size() / device.multiprocessors;
  const std::int64_t size = tile_group_size(device, box.size());
  // Several points a work-item once a multiprocessor is full, or sooner if all their loads can be under way at once.
  constexpr int unrolled = range_kernel_traits<Bound>::points(Rank);
  int points = static_cast<int>(least<std::int64_t>(greatest(ceil_div(share, 8 * size), 1), unrolled));
  if ((Rank == 1 || range_kernel_traits<Bound>::sees_only_views) && share >= 3 * size * unrolled) points = unrolled;
  if (size == 1) points = static_cast<int>(least(box.extent(0), least(greatest(share / 16, 1), 1024)));
  dispatch_call<general_range_entry<Rank, Bound>> call{{},
                                                       {{bound, box.lower(), {box, choose_tiles(box, size, points)}}}};

  if constexpr (HasSubGroups<B>) {
    if (call.entry.tiles.points() == unrolled && size == favoured_group_size && can_unroll(box, bound)) {
      if (!is_short_of_registers(be, call.entry)) {
        dispatch_call<unrolled_range_entry<Rank, Bound>> large{{}, {call.entry}};
        return launch_tiles(be, large, size);
      }
      call.entry.tiles = {box, choose_tiles(box, size, 1)};
    }
  }
  launch_tiles(be, call, size);
}

}  // namespace ki::detail
