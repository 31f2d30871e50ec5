// Prefix sums over a range of rank 1, in one pass.
#pragma once

#include <cstdint>
#include <ki/detail/mailbox.hpp>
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

/// A group scans one tile in local memory, `Run` points a work-item. Tiles form blocks of as many
/// as a group has work-items. The last of a block posts the prefix up to its end, and the others
/// their own totals, so a tile needs one value from each work-item, combined in a fixed order.
template <bool Inclusive, bool HasFavouredSize, int Run, class T, class Op, class Bound>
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
  KI_INLINE void operator()(const Item& item, const view<T>& tile) const {
    const int id = item.template local_id<int>().x;
    const int size = item.template local_size<int>().x;
    const std::int64_t groups = item.num_groups().x;
    const ticket drawn = groups == 1 ? ticket{} : group_broadcast(item, id == 0 ? totals.draw() : ticket{});
    if (groups > 1 && id == 0) totals.close(drawn, groups);
    const bool is_last = drawn.number() == groups - 1;
    promised_post<T> post(totals, id == 0 && !is_last, drawn.number(), drawn, init);

    const std::int64_t first = points.lower()[0] + std::int64_t{drawn.number()} * size * Run;
    const int count = static_cast<int>(least<std::int64_t>(points.upper()[0] - first, std::int64_t{size} * Run));
    // Neighbouring work-items touch neighbouring points; then each takes a run of its own.
    strided(id, size, count, [&](int i) { tile[i] = static_cast<T>(bound(point<1>(first + i))); });
    item.barrier();
    const int begin = id * Run;
    const int length = least(count - begin, Run);
    T sum = length > 0 ? tile[begin] : init;
    for_run(1, length, [&](int i) { sum = op(sum, tile[begin + i]); });
    const group_prefix<T> within = scan_group(item, sum, op);

    const bool ends_block = drawn.number() % size == static_cast<unsigned>(size - 1);
    if (!ends_block) post.keep(within.total);
    T prefix = prefix_of_tile(item, drawn);
    if (ends_block) post.keep(op(prefix, within.total));

    if (id > 0) prefix = op(prefix, within.before);
    for_run(0, length, [&](int i) {
      const T next = op(prefix, tile[begin + i]);
      tile[begin + i] = Inclusive ? next : prefix;
      prefix = next;
    });
    if (is_last && total != nullptr && id == greatest(count - 1, 0) / Run) *total = prefix;
    item.barrier();
    strided(id, size, count, [&](int i) { out[first + i] = tile[i]; });
  }

 private:
  template <class Visit>
  KI_INLINE static void strided(int id, int size, int count, const Visit& visit) {
    if (count == size * Run) {
      KI_UNROLL
      for (int step = 0; step < Run; ++step) visit(id + step * size);
    } else {
      KI_NO_UNROLL
      for (int i = id; i < count; i += size) visit(i);
    }
  }

  template <class Visit>
  KI_INLINE static void for_run(int from, int length, const Visit& visit) {
    if (length == Run) {
      KI_UNROLL
      for (int i = from; i < Run; ++i) visit(i);
    } else {
      KI_NO_UNROLL
      for (int i = from; i < length; ++i) visit(i);
    }
  }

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
    refuse("a scan over %s does not fit its output, %s", to_string(points).c_str(), to_string(out.range()).c_str());
  }
  if (count == 0 && total == nullptr) return;

  // On a GPU an odd run keeps the work-items on different banks of local memory.
  constexpr int run = static_cast<int>(HasRangeLoops<B> ? 16384 / sizeof(T) : least(60 / sizeof(T), 15) | 1);
  const device_limits& device = be.device().limits;
  const auto room = static_cast<std::int64_t>(device.max_local_bytes / 2 / (run * sizeof(T)));
  const std::int64_t size = least(range_group_size(device), greatest(room, 1));
  const std::int64_t groups = greatest(ceil_div(count, size * run), 1);
  if (groups > INT32_MAX / (2 * words_of<T>::count + 1)) refuse("a scan of %ld points needs too many groups", count);
  const mailbox_memory memory = groups > 1 ? reserve_mailbox(be, mailbox<T>::words_for(groups)) : mailbox_memory{};
  const auto combine = make_combiner<T, B>(op);
  using kernel_type = scan_kernel<Inclusive, RunsOffHost<B> && sizeof(T) <= 60, run, T,
                                  std::remove_const_t<decltype(combine)>, std::remove_const_t<decltype(bound)>>;
  launch(be, {.num_groups = groups, .work_group_size = size},
         kernel_type{points, init, combine, bound, mailbox<T>(memory.words), out, total}, local<T>(size * run));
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
