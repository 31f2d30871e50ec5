// The entry: what a backend calls once for each raw work-item of a launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/detail/arguments.hpp>
#include <ki/detail/planner.hpp>
#include <ki/kernel.hpp>
#include <ki/local.hpp>
#include <ki/work_item.hpp>
#include <utility>

namespace ki::detail {

template <class Raw>
inline constexpr std::size_t reserved_local_bytes = RawScratch<Raw> ? 0 : collective_scratch_bytes;

/// What the kernel receives for a converted argument.
template <class A>
KI_INLINE decltype(auto) materialize(const A& argument, [[maybe_unused]] std::byte* memory,
                                     [[maybe_unused]] std::int64_t items) {
  if constexpr (LocalArgument<A>) {
    using T = typename A::local_element;
    const auto box = argument.indices(items);
    return view<T, decltype(box)::rank>(reinterpret_cast<T*>(memory), box);
  } else {
    return (argument);
  }
}

template <class A>
using received_t = std::remove_cvref_t<decltype(materialize(std::declval<const A&>(), nullptr, 0))>;

/// `Declared` is the kernel as the caller gave it, wrappers included. The type spells out no more than
/// it must, since it is part of a GPU kernel's symbol, whose length adds to the cost of a launch.
template <class Raw, class Declared, class... Args>
struct launch_entry {
  static constexpr ki::attributes attributes = attributes_of<Declared>();

  // A grid may be split. Each dispatch has under 2^32 work-items on an axis, so a GPU tests them in 32 bits.
  index3 first_item;
  basic_index3<std::uint32_t> in_range;  ///< Work-items of this dispatch.
  bound_kernel<held_t<Raw, unwrapped_t<Declared>>, Args...> bound;
  index3 first_group;
  index3 num_groups;
  index3 ndrange;

  KI_PASS_THROUGH KI_FUNCTION void operator()(const Raw& raw) const { finish(raw, begin(raw)); }

  /// It touches no memory, so a backend may run it while the kernel before has yet to end.
  template <bool InRange = false>
  KI_INLINE item_place begin(const Raw& raw) const {
    item_place place;
    const bool inside_x = locate<0>(raw, place);
    const bool inside_y = locate<1>(raw, place);
    const bool inside_z = locate<2>(raw, place);
    place.in_range = InRange || (inside_x && inside_y && inside_z);
    return place;
  }

  KI_PASS_THROUGH KI_FUNCTION void finish(const Raw& raw, const item_place& place) const {
    run(work_item<Raw>(raw, place), std::index_sequence_for<Args...>());
  }

  void place(const geometry& chosen, const index3& first) {
    ndrange = chosen.ndrange;
    num_groups = chosen.num_groups;
    first_group = first;
    for (int axis = 0; axis < 3; ++axis) {
      first_item[axis] = first[axis] * chosen.work_group_size[axis];
      in_range[axis] = static_cast<std::uint32_t>(least(ndrange[axis] - first_item[axis], max_items_per_dispatch));
    }
  }

  /// The whole entry, for a work-item known to be in range, so that a loop over them needs no mask.
  KI_PASS_THROUGH KI_FUNCTION void run_in_range(const Raw& raw) const { finish(raw, begin<true>(raw)); }

  /// How many work-items on each axis of a dispatch's group are in range.
  index3 items_in_range(const index3& group, const index3& size) const {
    return {least(size.x, in_range.x - group.x * size.x), least(size.y, in_range.y - group.y * size.y),
            least(size.z, in_range.z - group.z * size.z)};
  }

  local_request local() const {
    return bound.arguments.apply([](const Args&... arguments) { return request_local(arguments...); });
  }

 private:
  /// Fills in one axis, with as many constants and as few bits as the attributes allow.
  template <int Axis>
  KI_INLINE bool locate(const Raw& raw, item_place& place) const {
    constexpr std::int64_t required =
        attributes.required_work_group_size ? (*attributes.required_work_group_size)[Axis] : 0;
    constexpr std::int64_t most_groups = attributes.max_num_groups ? (*attributes.max_num_groups)[Axis] : 0;
    constexpr std::int64_t most_items = required != 0                   ? required
                                        : attributes.group_bound() != 0 ? attributes.group_bound()
                                                                        : max_supported_group_size;
    constexpr bool is_narrow = most_groups != 0 && most_groups <= INT32_MAX / most_items;
    using integer = std::conditional_t<is_narrow, std::uint32_t, std::int64_t>;

    // On the host, a loop over work-items is vectorised best if its indices cannot wrap, and have this form.
    constexpr bool off_host = OffHostItem<Raw>;
    using relative = std::conditional_t<off_host, std::uint32_t, std::int64_t>;

    const auto size = static_cast<relative>(required != 0 ? required : raw.local_size()[Axis]);
    const auto local = static_cast<relative>(required == 1 ? 0 : raw.local_id()[Axis]);
    const auto group = static_cast<relative>(most_groups == 1 ? 0 : raw.group_id()[Axis]);
    const relative position = group * size + local;
    if constexpr (required != 0) KI_ASSUME(local < required);
    place.local_size[Axis] = size;
    place.local_id[Axis] = local;
    place.group_id[Axis] = static_cast<integer>(most_groups == 1 ? 0 : first_group[Axis] + group);
    const std::int64_t global = off_host ? first_item[Axis] + position : (first_group[Axis] + group) * size + local;
    place.global_id[Axis] = static_cast<integer>(most_groups == 1 ? position : global);
    place.num_groups[Axis] = static_cast<integer>(most_groups == 1 ? 1 : num_groups[Axis]);
    place.ndrange[Axis] = static_cast<integer>(ndrange[Axis]);
    return required == 1 || position < in_range[Axis];
  }

  template <std::size_t... Position>
  KI_PASS_THROUGH KI_FUNCTION void run(const work_item<Raw>& item, std::index_sequence<Position...> /*order*/) const {
    if constexpr ((LocalArgument<Args> || ...)) {
      const std::int64_t items = item.local_linear_size();
      std::size_t offsets[sizeof...(Args)]{};
      local_cursor cursor(items);
      (cursor.place<false>(argument<Position, Args>(), offsets[Position]), ...);
      (cursor.place<true>(argument<Position, Args>(), offsets[Position]), ...);
      std::byte* memory = item.raw().local_memory() + reserved_local_bytes<Raw>;
      bound.call_with(item, materialize(argument<Position, Args>(), memory + offsets[Position], items)...);
    } else {
      bound(item);
    }
  }

  template <std::size_t Position, class A>
  KI_INLINE const A& argument() const {
    return static_cast<const slot<Position, A>&>(bound.arguments).value;
  }
};

}  // namespace ki::detail
