// Reductions over a range.
#pragma once

#include <chrono>
#include <cstdint>
#include <ki/detail/divider.hpp>
#include <ki/detail/mailbox.hpp>
#include <ki/for_each.hpp>
#include <ki/group.hpp>
#include <ki/launch.hpp>
#include <ki/operations.hpp>
#include <limits>
#include <mutex>

namespace ki {
namespace detail {

template <class From, class To>
constexpr bool converts_without_loss() {
  if constexpr (std::is_arithmetic_v<From> && std::is_arithmetic_v<To>) {
    return std::numeric_limits<To>::digits >= std::numeric_limits<From>::digits &&
           (std::is_signed_v<To> || !std::is_signed_v<From>) &&
           (std::is_floating_point_v<To> || !std::is_floating_point_v<From>);
  } else {
    return std::is_convertible_v<From, To>;
  }
}

/// `bind_range_kernel`, for a kernel whose results are combined as values of `T`.
template <class T, int Rank, class B, class K, class... Args>
auto bind_value_kernel(const B& be, const K& kernel, Args&... arguments) {
  auto bound = bind_range_kernel<Rank>(be, kernel, arguments...);
  static_assert(converts_without_loss<std::remove_cvref_t<decltype(bound(point<Rank>()))>, T>(),
                "ki: the initial value's type would narrow the kernel's result: give it that type, as in 0.0 for "
                "double or std::int64_t{0}");
  return bound;
}

/// The operation as a plain callable, however it is held.
template <class T, class Held>
struct combiner {
  Held op;
  KI_FLATTEN KI_PASS_THROUGH KI_FUNCTION T operator()(const T& left, const T& right) const {
    return op.get()(left, right);
  }
};

template <class T, class B, class Op>
combiner<T, held_t<typename B::raw_item, Op>> make_combiner(const Op& op) {
  return {hold<B>(op)};
}

/// Each group combines a run of points. The group with the last ticket then combines the groups.
template <bool HasFavouredSize, class T, int Rank, class Op, class Bound>
struct reduce_kernel {
  static constexpr ki::attributes attributes = collective_kernel_attributes<HasFavouredSize>;
  static constexpr int unrolled = sizeof(T) <= 4 ? 8 : sizeof(T) <= 16 ? 4 : 1;

  flat_range<Rank> points;
  std::int64_t run;
  T init;
  Op op;
  Bound bound;
  mailbox<T> partials;
  T* result;                   ///< Device memory, or null.
  std::uint64_t* host_result;  ///< Pinned words, or null.

  template <WorkItem Item>
  KI_INLINE void operator()(const Item& item) const {
    const int id = item.template local_id<int>().x;
    const int size = item.template local_size<int>().x;
    const int group = item.template group_id<int>().x;
    const int groups = item.template num_groups<int>().x;
    const bool posts = groups > 1 && id == 0;
    const int hidden_id = compiler::opaque(id);
    ticket drawn = posts ? partials.draw(hidden_id) : ticket{};
    promised_post<T> partial(partials, posts, group, drawn, init);

    const std::int64_t first = group * run;
    const std::int64_t count = least(run, points.size() - first);
    T value = id < count ? fold(first + id, first + count, size) : init;
    int holders = static_cast<int>(least<std::int64_t>(count, size));
    // First the group's values, then in the last group those of all groups. As a loop, the
    // code is there once, and a small reduction's time follows its length.
    KI_NO_UNROLL
    for (bool is_final = groups == 1; holders > 0; is_final = true) {
      value = reduce_leading(item, value, holders, op);
      if (is_final) break;
      partial.keep(value);
      drawn = group_broadcast(item, drawn);
      if (drawn.number() != static_cast<unsigned>(groups - 1)) return;
      if (id == size - 1) partials.close(drawn, groups);
      KI_NO_UNROLL
      for (int slot = id; slot < groups; slot += size) {
        T other = init;
        partials.await(slot, other, drawn.epoch());
        value = slot == id ? other : op(value, other);
      }
      holders = least(groups, size);
    }
    if (id != 0) return;
    if (count > 0) value = op(init, value);
    if (result != nullptr) *result = value;
    if (host_result != nullptr) post_words(host_result, value, 1);
  }

 private:
  KI_INLINE T at(std::int64_t position) const { return static_cast<T>(bound(points[position])); }

  /// Combines the points from `next`, which exists, to `end`, `stride` apart.
  KI_INLINE T fold(std::int64_t next, std::int64_t end, std::int64_t stride) const {
    T value = init;
    bool started = false;
    for (; unrolled > 1 && next + (unrolled - 1) * stride < end; next += unrolled * stride, started = true) {
      KI_UNROLL
      for (int step = 0; step < unrolled; ++step) {
        const T other = at(next + step * stride);
        value = started || step > 0 ? op(value, other) : other;
      }
    }
    KI_NO_UNROLL
    for (; next < end; next += stride, started = true) {
      const T other = at(next);
      value = started ? op(value, other) : other;
    }
    return value;
  }
};

/// The points that one group combines. It depends on the count and the device alone, which is
/// why every run gives the same bits.
inline std::int64_t reduction_run(std::int64_t points, std::int64_t group_size, const device_limits& device) {
  if (points <= 4 * group_size) return 4 * group_size;  // One group spares the exchange.
  const std::int64_t batch = 8 * group_size;
  if (points <= batch * device.multiprocessors) return round_up(ceil_div(points, device.multiprocessors), group_size);
  return round_up(ceil_div(points, 16 * device.multiprocessors), batch);
}

template <class B, int Rank, class T, class Op, class Bound>
void launch_reduction(const B& be, const range<Rank>& box, const T& init, const Op& op, const Bound& bound, T* result,
                      std::uint64_t* host_result) {
  const std::int64_t size = range_group_size(be.device().limits);
  const std::int64_t run = reduction_run(box.size(), size, be.device().limits);
  const std::int64_t groups = greatest(ceil_div(box.size(), run), 1);
  const mailbox_memory memory = groups > 1 ? reserve_mailbox(be, mailbox<T>::words_for(groups)) : mailbox_memory{};
  launch(be, {.num_groups = groups, .work_group_size = size},
         reduce_kernel<RunsOffHost<B>, T, Rank, Op, Bound>{flat_range<Rank>(box), run, init, op, bound,
                                                           mailbox<T>(memory.words), result, host_result});
}

/// Polls pinned words for a result, which is quicker than a wait and a copy.
template <class B, class T>
void await_result(const B& be, const std::uint64_t* words, T& result) {
  using clock = std::chrono::steady_clock;
  const auto arrived = [&] { return read_words(words, result, 1, std::memory_order_acquire); };
  for (auto asked = clock::now(); !arrived();) {
    // A kernel that faults posts nothing, so the queue is asked now and then.
    if (clock::now() - asked < std::chrono::microseconds(100)) continue;
    if (be.is_idle() && !arrived()) fault("a reduction ended without a result");
    let_others_run();
    asked = clock::now();
  }
}

}  // namespace detail

/// Combines `init` and `kernel(point, arguments...)` over a range, and waits for the result.
/// `op` is associative and commutative. Every run on one device gives the same bits.
template <Backend B, RangeLike R, TriviallyCopyable T, Operation<T> Op, Callable K, class... Args>
T reduce(const B& be, const R& points, T init, const Op& op, const K& kernel, Args&&... arguments) {
  [[maybe_unused]] const detail::trace_scope trace(be, kernel);
  detail::refuse_if_recording(be, "ki::reduce, which unlike ki::reduce_into waits for its result,");
  const range_t<R> box{points};
  const auto bound = detail::bind_value_kernel<T, range_t<R>::rank>(be, kernel, arguments...);
  const auto combine = detail::make_combiner<T, B>(op);
  if (detail::checked_size(box) == 0) return init;
  T result = init;
  if constexpr (HasRangeLoops<B>) {
    be.reduce_into(&result, box, init, combine, bound);
    be.synchronize();
  } else if constexpr (HasWorkspace<B>) {
    constexpr int words = detail::words_of<T>::count;
    workspace& shared = be.workspace();
    const std::lock_guard lock(shared.result_mutex);
    if (shared.result.size() < words) {
      shared.result = allocate<std::uint64_t>(be, memory_kind::pinned, detail::greatest(words, 64));
    }
    for (int i = 0; i < words; ++i) shared.result.data()[i] = 0;
    detail::launch_reduction<B, range_t<R>::rank, T>(be, box, init, combine, bound, nullptr, shared.result.data());
    detail::await_result(be, shared.result.data(), result);
  } else {
    auto on_device = allocate<T>(be, 1);
    detail::launch_reduction(be, box, init, combine, bound, on_device.data(), nullptr);
    ki::copy(be, std::span(&result, 1), on_device);
  }
  return result;
}

/// As `reduce`, into a buffer or view of one element, without waiting.
template <Backend B, Array Result, RangeLike R, TriviallyCopyable T, Operation<T> Op, Callable K, class... Args>
void reduce_into(const B& be, Result&& result, const R& points, T init, const Op& op, const K& kernel,
                 Args&&... arguments) {
  [[maybe_unused]] const detail::trace_scope trace(be, kernel);
  const auto destination = detail::argument_converter<B>{be}(result);
  static_assert(std::same_as<typename decltype(destination)::element_type, T>,
                "ki::reduce_into: the result must be writable and of the initial value's type");
  if (destination.size() != 1) {
    detail::refuse("reduce_into needs a result of 1 element, not %ld; take a subview", destination.size());
  }
  const range_t<R> box{points};
  detail::checked_size(box);
  const auto bound = detail::bind_value_kernel<T, range_t<R>::rank>(be, kernel, arguments...);
  const auto combine = detail::make_combiner<T, B>(op);
  if constexpr (HasRangeLoops<B>) {
    detail::submit(be, [=](const B& target) { target.reduce_into(destination.data(), box, init, combine, bound); });
  } else {
    detail::launch_reduction(be, box, init, combine, bound, destination.data(), nullptr);
  }
}

}  // namespace ki
