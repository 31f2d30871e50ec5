// Range kernels: once for each point, in any order.
#pragma once

#include <ki/concepts.hpp>
#include <ki/detail/arguments.hpp>
#include <ki/detail/recording.hpp>
#include <ki/detail/tiled_launch.hpp>
#include <ki/kernel.hpp>
#include <ki/range.hpp>
#include <type_traits>

namespace ki {

/// A function object.
template <class K>
concept Callable = std::is_class_v<K>;

namespace detail {

/// `bind`, with the checks that every kernel over a range shares.
template <int Rank, class B, class K, class... Args>
auto bind_range_kernel(const B& be, const K& kernel, Args&... arguments) {
  constexpr attributes given = attributes_of<K>();
  static_assert(given.group_bound() == 0 && !given.max_num_groups,
                "ki: a kernel over a range has no work-groups, and so no attributes: use ki::launch");
  static_assert(!(LocalArgument<converted_t<B, Args>> || ...),
                "ki: a kernel over a range has no local memory: use ki::launch");
  static_assert(std::is_invocable_v<const unwrapped_t<K>&, const point<Rank>&, const converted_t<B, Args>&...>,
                "ki: the kernel cannot take a point of this range's rank and these arguments. It needs a const "
                "operator()(ki::point<Rank>, arguments...), where a buffer arrives as a ki::view of the same type "
                "and rank, and a const buffer as a view of const");
  return detail::bind(be, kernel, arguments...);
}

/// `for_each` for a range that is valid and a kernel that is bound.
template <class B, int Rank, class Bound>
void run_range(const B& be, const range<Rank>& box, const Bound& bound) {
  if (box.size() == 0) return;
  if constexpr (HasRangeLoops<B>) {
    submit(be, [box, bound](const B& target) { target.for_each(box, bound); });
  } else {
    for_each_piece(box, [&](const range<Rank>& piece) { launch_range(be, piece, bound); });
  }
}

}  // namespace detail

/// Queues `kernel(point, arguments...)` exactly once for each point of a range, in any order.
/// No point may write what another touches, except atomically.
template <Backend B, RangeLike R, Callable K, class... Args>
void for_each(const B& be, const R& points, const K& kernel, Args&&... arguments) {
  [[maybe_unused]] const detail::trace_scope trace(be, kernel);
  const range_t<R> box{points};
  detail::checked_size(box);
  detail::run_range(be, box, detail::bind_range_kernel<range_t<R>::rank>(be, kernel, arguments...));
}

}  // namespace ki
