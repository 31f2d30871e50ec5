// The entries of range kernels: a general one, one for large ranges, and one for small ranges in a `repeat`.
#pragma once

#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/concepts.hpp>
#include <ki/detail/arguments.hpp>
#include <ki/detail/planner.hpp>
#include <ki/detail/tiling.hpp>
#include <ki/local.hpp>
#include <ki/view.hpp>
#include <type_traits>

namespace ki::detail {

/// Range kernels are compiled for groups of up to this size, so they always have the registers.
inline constexpr attributes range_kernel_attributes{.max_work_group_size = favoured_group_size};

/// How many groups of the unrolled kernel must fit a multiprocessor. A compiler that is told so spends the
/// registers on early loads, where it would otherwise save them for more groups.
inline constexpr int unrolled_resident_groups = 4;

template <class A>
inline constexpr bool is_plain_argument = std::is_arithmetic_v<A> || std::is_enum_v<A>;
template <class T, int Rank>
inline constexpr bool is_plain_argument<view<T, Rank>> = std::is_arithmetic_v<T>;
template <int Rank>
inline constexpr bool is_plain_argument<point<Rank>> = true;
template <int Rank>
inline constexpr bool is_plain_argument<range<Rank>> = true;

template <class A>
inline constexpr int element_bytes = 0;
template <class T, int Rank>
inline constexpr int element_bytes<view<T, Rank>> = sizeof(T);

/// What the types of a kernel and its arguments tell.
template <class Bound>
struct range_kernel_traits;

template <class Held, class... Args>
struct range_kernel_traits<bound_kernel<Held, Args...>> {
  /// Whether its views are the only way for the kernel to reach memory.
  static constexpr bool sees_only_views =
      compiler::is_stateless<typename bound_kernel<Held, Args...>::kernel_type> && (is_plain_argument<Args> && ...);

  static constexpr std::size_t unaliased_pointers = sees_only_views && (is_view<Args> || ...) ? sizeof...(Args) : 0;

  static constexpr int widest_element = [] {
    int widest = 0;
    ((widest = greatest(widest, element_bytes<Args>)), ...);
    return widest == 0 ? 4 : widest;
  }();

  /// Points for each work-item: enough loads in flight to cover the latency of memory, and above
  /// rank 1 also enough to pay for finding the first point.
  static constexpr int points(int rank) { return widest_element > 8 ? 2 : rank > 1 || widest_element <= 2 ? 8 : 4; }
};

template <class A>
void* origin_of([[maybe_unused]] const A& argument) {
  if constexpr (is_view<A>) {
    return const_cast<typename A::value_type*>(argument.origin());
  } else {
    return nullptr;
  }
}

template <class A>
KI_INLINE A through(const A& argument, [[maybe_unused]] void* origin) {
  if constexpr (is_view<A>) {
    return argument.through(static_cast<typename A::element_type*>(origin));
  } else {
    return argument;
  }
}

template <class A>
KI_INLINE decltype(auto) with_short_pitches(const A& argument) {
  if constexpr (is_view<A>) {
    return argument.with_short_pitches();
  } else {
    return (argument);
  }
}

/// What the entries share. They need no work-item, only a 32-bit index, and each byte of an entry
/// adds to the cost of a launch.
template <int Rank, class Bound>
struct range_entry {
  static constexpr ki::attributes attributes = range_kernel_attributes;
  using offsets = typename tiling<Rank>::offsets;
  Bound bound;
  point<Rank> lower;
  tiling<Rank> tiles;
  std::uint32_t group_offset = 0;

  local_request local() const { return {}; }

  template <RawItem Raw>
  KI_INLINE std::uint32_t group_of(const Raw& raw) const {
    return group_offset + static_cast<std::uint32_t>(raw.group_id().x);
  }
  /// A work-item's first point. As in `launch_entry`, it touches no memory.
  template <RawItem Raw>
  KI_INLINE offsets begin(const Raw& raw) const {
    return tiles.first(group_of(raw) * static_cast<std::uint32_t>(raw.local_size().x) +
                       static_cast<std::uint32_t>(raw.local_id().x));
  }

  /// For coordinates that fit 32 bits.
  KI_INLINE point<Rank> locate(const offsets& at) const {
    point<Rank> here;
    for (int axis = 0; axis < Rank; ++axis) {
      here[axis] = static_cast<std::int32_t>(static_cast<std::uint32_t>(lower[axis]) + at.of[axis]);
    }
    return here;
  }
};

/// Any range, any aliasing, one point after another.
template <int Rank, class Bound>
struct general_range_entry : range_entry<Rank, Bound> {
  template <RawItem Raw>
  KI_INLINE void operator()(const Raw& raw) const {
    finish(raw, this->begin(raw));
  }

  template <RawItem Raw>
  KI_INLINE void finish(const Raw& /*raw*/, typename tiling<Rank>::offsets at) const {
    const tiling<Rank>& tiles = this->tiles;
    KI_NO_UNROLL
    for (int left = tiles.points(); tiles.contains(at); at = tiles.moved(at, 1)) {
      point<Rank> here = this->lower;
      for (int axis = 0; axis < Rank; ++axis) here[axis] += at.of[axis];
      this->bound(here);
      if (--left == 0) break;
    }
  }
};

/// All that a work-item needs to call a kernel on one point.
template <int Rank, class... Args>
struct point_call {
  point<Rank> here;
  bool in_range;
  pack<Args...> arguments;
};

/// Small ranges with 32-bit coordinates, one point a work-item.
template <int Rank, class Bound>
struct small_range_entry : range_entry<Rank, Bound> {
  template <RawItem Raw>
  KI_INLINE void operator()(const Raw& raw) const {
    finish(raw, begin(raw));
  }

  template <RawItem Raw>
  KI_INLINE auto begin(const Raw& raw) const {
    const auto at = range_entry<Rank, Bound>::begin(raw);
    return this->bound.arguments.apply([&](const auto&... arguments) {
      return point_call<Rank, decltype(with_short_pitches(arguments))...>{
          this->locate(at), this->tiles.contains(at), {{with_short_pitches(arguments)}...}};
    });
  }

  template <RawItem Raw, class... Args>
  KI_INLINE void finish(const Raw& /*raw*/, const point_call<Rank, Args...>& call) const {
    if (!call.in_range) return;
    call.arguments.apply([&](const auto&... arguments) { this->bound.call_with(call.here, arguments...); });
  }
};

/// Whether an entry has few groups on a multiprocessor, so that its registers are best spent on early loads.
template <class Entry>
inline constexpr bool has_few_groups = false;
template <int Rank, class Bound>
inline constexpr bool has_few_groups<small_range_entry<Rank, Bound>> = true;

/// Large ranges with 32-bit coordinates: a work-item's points are unrolled, and where the views
/// are known to stand apart, all of their loads are issued before the first store.
template <int Rank, class Bound>
struct unrolled_range_entry : range_entry<Rank, Bound> {
  using range_entry<Rank, Bound>::bound;
  using range_entry<Rank, Bound>::locate;
  using range_entry<Rank, Bound>::tiles;
  using typename range_entry<Rank, Bound>::offsets;
  /// How many pointers `list_pointers` gives. Nothing else reaches their memory, so a backend may
  /// pass them back after the raw item as `__restrict__` parameters of its kernel.
  static constexpr std::size_t unaliased_pointers = range_kernel_traits<Bound>::unaliased_pointers;
  static constexpr int points = range_kernel_traits<Bound>::points(Rank);

  void list_pointers(void** pointers) const {
    bound.arguments.apply([&](const auto&... arguments) { ((*pointers++ = origin_of(arguments)), ...); });
  }

  template <RawItem Raw, std::same_as<void>... Void>
  KI_INLINE void operator()(const Raw& raw, Void*... origins) const {
    offsets at;
    if constexpr (Rank == 1) {
      at.of[0] = static_cast<std::uint32_t>(this->group_of(raw) * favoured_group_size * points + raw.local_id().x);
    } else {
      at = this->begin(raw);
    }
    bound.arguments.apply([&](const auto&... arguments) {
      if constexpr (sizeof...(Void) > 0) {
        visit(at, through(arguments, origins)...);
      } else {
        visit(at, arguments...);
      }
    });
  }

 private:
  template <class... Args>
  KI_INLINE void visit(offsets at, const Args&... arguments) const {
    if (!tiles.contains(tiles.moved(at, points - 1))) {
      KI_NO_UNROLL
      for (; tiles.contains(at); at = tiles.moved(at, 1)) bound.call_with(locate(at), arguments...);
    } else if (Rank == 1 || tiles.steps_through(Rank - 1)) {
      walk<Rank - 1>(locate(at), with_short_pitches(arguments)...);
    } else if (Rank > 2 && tiles.steps_through(Rank - 2)) {
      if constexpr (Rank > 2) walk<Rank - 2>(locate(at), with_short_pitches(arguments)...);
    } else if constexpr (Rank > 1) {
      constexpr int batch = least(points, 4);
      KI_NO_UNROLL
      for (int left = points; left > 0; left -= batch) stride<batch>(at, with_short_pitches(arguments)...);
    }
  }

  /// A constant step: what the other axes need is computed once, and addresses follow by addition.
  template <int Axis, class... Args>
  KI_INLINE void walk(const point<Rank>& first, const Args&... arguments) const {
    KI_UNROLL
    for (int step = 0; step < points; ++step) {
      bound.call_with(first + unit<Rank>(Axis, Rank == 1 ? favoured_group_size * step : step), arguments...);
    }
  }

  template <int Count, class... Args>
  KI_INLINE void stride(offsets& at, const Args&... arguments) const {
    KI_UNROLL
    for (int step = 0; step < Count; ++step, at = tiles.moved(at, 1)) bound.call_with(locate(at), arguments...);
  }
};

}  // namespace ki::detail
