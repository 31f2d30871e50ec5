// Prefix sums over a range of rank 1, in one pass.
#pragma once

#include <cstdint>
#include <ki/detail/mailbox.hpp>
#include <ki/detail/scan_tiles.hpp>
#include <ki/group.hpp>
#include <ki/launch.hpp>
#include <ki/local.hpp>
#include <ki/reduce.hpp>

namespace ki {
namespace detail {

template <class Out, class Total>
struct output_and_total {
  Out out;
  Total total;
};

/// A group scans one tile in local memory. Tiles form blocks of as many as a group has work-items.
/// The last of a block posts the prefix up to its end, and the others their own totals, so a tile
/// needs one value from each work-item, combined in a fixed order.
template <bool Inclusive, bool HasFavouredSize, class Tile, class T, class Op, class Bound>
struct scan_kernel {
  static constexpr ki::attributes attributes = collective_kernel_attributes<HasFavouredSize>;

  range<1> points;
  T init;
  Op op;
  Bound bound;
  mailbox<T> totals;
  view<T> out;
  T* total;  ///< Null if it is not wanted.

  template <WorkItem Item>
  KI_PASS_THROUGH KI_FUNCTION void operator()(const Item& item, const view<T>& memory) const {
    const int id = item.template local_id<int>().x;
    const int size = item.template local_size<int>().x;
    const std::int64_t groups = item.num_groups().x;
    const ticket drawn = groups == 1 ? ticket{} : group_broadcast(item, id == 0 ? totals.draw() : ticket{});
    if (groups > 1 && id == 0) totals.close(drawn, groups);
    const bool is_last = drawn.number() == groups - 1;
    promised_post<T> post(totals, id == 0 && !is_last, drawn.number(), drawn, init);

    const std::int64_t capacity = Tile::capacity(item, memory);
    const std::int64_t first = points.lower()[0] + std::int64_t{drawn.number()} * capacity;
    const tile_place<T> tile{first, static_cast<int>(least(points.upper()[0] - first, capacity)), memory};
    const group_prefix<T> within = Tile::load(item, tile, init, op, bound, out);

    const bool ends_block = drawn.number() % size == static_cast<unsigned>(size - 1);
    if (!ends_block) post.keep(within.total);
    const T prefix = prefix_of_tile(item, drawn);
    if (ends_block) post.keep(op(prefix, within.total));
    Tile::template store<Inclusive>(item, tile, within, prefix, op, out, [&](const T& sum) {
      if (is_last && total != nullptr && id == Tile::last_work_item(tile)) *total = sum;
    });
  }

 private:
  /// `init` combined with every earlier tile.
  template <class Item>
  KI_INLINE T prefix_of_tile(const Item& item, const ticket& drawn) const {
    const int id = item.template local_id<int>().x;
    const auto place = static_cast<int>(drawn.number() % item.template local_size<unsigned>().x);
    const std::int64_t slot = std::int64_t{drawn.number()} - place - 1 + id;
    T value = init;
    if (drawn.number() == 0) return value;
    if (id <= place && slot >= 0) totals.await(slot, value, drawn.epoch());
    return reduce_leading(item, value, place + 1, op);
  }
};

template <bool Inclusive, class B, class Out, class T, class Op, class K, class... Args>
void scan(const B& be, Out& output, const range<1>& points, const T& init, const Op& op, const K& kernel,
          Args&... arguments) {
  [[maybe_unused]] const trace_scope trace(be, kernel);
  const argument_converter<B> convert{be};
  const auto [out, total] = [&] {
    if constexpr (Array<Out>) {
      return output_and_total<decltype(convert(output)), T*>{convert(output), nullptr};
    } else {
      const auto element = convert(output.total);
      if (element.size() != 1) refuse("a scan's total needs 1 element, not %ld; take a subview", element.size());
      return output_and_total<decltype(convert(output.out)), T*>{convert(output.out), element.data()};
    }
  }();
  static_assert(std::same_as<decltype(out), const view<T>>,
                "ki: a scan's output must be writable, of rank 1, and of the initial value's type");
  const auto bound = bind_value_kernel<T, 1>(be, kernel, arguments...);
  const std::int64_t count = checked_size(points);
  if (count > 0 && (points.lower()[0] < out.range().lower()[0] || points.upper()[0] > out.range().upper()[0])) {
    refuse("a scan over %s does not fit its output, %s", text_of(points).c_str(), text_of(out.range()).c_str());
  }
  if (count == 0 && total == nullptr) return;

  constexpr bool is_on_cpu = HasRangeLoops<B> && !RunsOffHost<B>;
  using tile = std::conditional_t<is_on_cpu, own_tile<T>, shared_tile<T>>;
  const auto [size, capacity] = tile::choose(count, be.device().limits);
  const std::int64_t groups = greatest(ceil_div(count, capacity), 1);
  if (groups > INT32_MAX / (2 * words_of<T>::count + 1)) refuse("a scan of %ld points needs too many groups", count);
  const mailbox_memory memory = groups > 1 ? reserve_mailbox(be, mailbox<T>::words_for(groups)) : mailbox_memory{};
  const auto combine = make_combiner<T, B>(op);
  using kernel_type = scan_kernel<Inclusive, RunsOffHost<B> && sizeof(T) <= shared_tile<T>::run_bytes, tile, T,
                                  std::remove_const_t<decltype(combine)>, std::remove_const_t<decltype(bound)>>;
  launch(be, {.num_groups = groups, .work_group_size = size},
         kernel_type{points, init, combine, bound, mailbox<T>(memory.words), out, total}, local<T>(capacity));
}

template <class T>
inline constexpr bool has_total = false;
template <class Out, class Total>
inline constexpr bool has_total<output_and_total<Out, Total>> = true;

}  // namespace detail

/// A buffer or view, alone or `with_total`.
template <class T>
concept ScanOutput = Array<T> || detail::has_total<std::remove_cvref_t<T>>;

/// As a scan's output: `total`, of one element, also gets `init` combined with every point.
template <Array Out, Array Total>
detail::output_and_total<Out, Total> with_total(Out&& out, Total&& total) {
  return {std::forward<Out>(out), std::forward<Total>(total)};
}

/// Queues `out[i] = init op kernel(first) op ... op kernel(i - 1)`, for an associative `op`.
/// The kernel runs once a point and may read `out[i]` itself. Every run gives the same bits.
template <Backend B, ScanOutput Out, TriviallyCopyable T, Operation<T> Op, Callable K, class... Args>
void exclusive_scan(const B& be, Out&& out, const range<1>& points, T init, const Op& op, const K& kernel,
                    Args&&... arguments) {
  detail::scan<false>(be, out, points, init, op, kernel, arguments...);
}

/// As `exclusive_scan`, but `out[i]` includes `kernel(i)`.
template <Backend B, ScanOutput Out, TriviallyCopyable T, Operation<T> Op, Callable K, class... Args>
void inclusive_scan(const B& be, Out&& out, const range<1>& points, T init, const Op& op, const K& kernel,
                    Args&&... arguments) {
  detail::scan<true>(be, out, points, init, op, kernel, arguments...);
}

}  // namespace ki
