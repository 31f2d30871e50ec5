// Time-step loops: the same range kernels, many times over, in the quickest way there is.
#pragma once

#include <cstdint>
#include <ki/detail/fused_loop.hpp>
#include <ki/for_each.hpp>
#include <ki/graph.hpp>
#include <ki/launch.hpp>
#include <type_traits>
#include <utility>

namespace ki {

/// As an argument of a stage, arrives as the number of the step, from 0; take it as `std::int64_t`.
inline constexpr detail::step_placeholder step_number{};

/// How `repeat` runs. One that the backend or the size rules out gives way to `loop`.
enum class repeat_strategy : std::uint8_t {
  automatic,
  loop,       ///< A `for_each` for each stage and step.
  one_group,  ///< One kernel of one group; on a CPU, one parallel region.
  resident,   ///< One kernel with a barrier across all of its groups.
  graph,      ///< A graph of several steps, replayed.
};

namespace detail {

/// Buffers and structs of buffers that were lvalues are held by reference, and all else by value.
template <class A>
using stage_argument_t =
    std::conditional_t<std::is_trivially_copyable_v<std::remove_cvref_t<A>>, std::remove_cvref_t<A>, A>;

template <int Rank, class K, class... Args>
struct stage_of {
  range<Rank> box;
  K kernel;
  mutable pack<Args...> arguments;

  template <class B>
  auto bind_to(const B& be) const {
    checked_size(box);
    return bind_in_order(be, std::index_sequence_for<Args...>());
  }

 private:
  template <class B, std::size_t... Position>
  auto bind_in_order(const B& be, std::index_sequence<Position...> /*order*/) const {
    auto bound = bind_range_kernel<Rank>(be, kernel, static_cast<slot<Position, Args>&>(arguments).value...);
    return bound_stage<Rank, decltype(bound)>{
        box, flat_range<Rank, std::uint32_t>(box.size() <= max_tiled_points ? box : range<Rank>()), bound};
  }
};

template <class T>
inline constexpr bool is_stage = false;
template <int Rank, class K, class... Args>
inline constexpr bool is_stage<stage_of<Rank, K, Args...>> = true;

template <class B, class... Stages>
void repeat_as_loop(const B& be, std::int64_t steps, const Stages&... stages) {
  for (std::int64_t step = 0; step < steps; ++step) (run_range(be, stages.box, stages.at(step)), ...);
}

// Launches in a graph. Building one takes as long as running three, and each replay adds about one.
inline constexpr std::int64_t short_graph_launches = 12;
inline constexpr std::int64_t long_graph_launches = 40;

/// The device is idle while the first graph is built, so that one is short.
/// Its replays then hide the building of a long one.
template <class B, class... Stages>
void repeat_as_graph(const B& be, std::int64_t steps, const Stages&... stages) {
  const auto record = [&](const auto& stage) {
    if (!try_small_range(be, stage.box, stage.bound)) run_range(be, stage.box, stage.bound);
  };
  const auto graph_of = [&](std::int64_t batch) {
    return graph<B>(be, [&] {
      for (std::int64_t step = 0; step < batch; ++step) (record(stages), ...);
    });
  };
  const auto replay = [&](const graph<B>& recorded, std::int64_t batch, std::int64_t most_steps) {
    for (std::int64_t left = most_steps / batch; left > 0; --left, steps -= batch) recorded.replay();
  };
  const std::int64_t short_batch = least(steps, ceil_div<std::int64_t>(short_graph_launches, sizeof...(Stages)));
  const std::int64_t long_batch = ceil_div<std::int64_t>(long_graph_launches, sizeof...(Stages));
  const std::int64_t lead = 9 * long_batch;  // Enough on a slow host, which also spends longer on each replay.
  const graph<B> short_graph = graph_of(short_batch);
  if (long_batch > short_batch && steps >= 2 * lead) {
    replay(short_graph, short_batch, lead);
    const graph<B> long_graph = graph_of(long_batch);
    replay(long_graph, long_batch, steps);
  }
  replay(short_graph, short_batch, steps);
  repeat_as_loop(be, steps, stages...);
}

template <class B, class... Stages>
bool try_fused(const B& be, bool one_group, std::int64_t steps, std::int64_t points, const Stages&... stages) {
  const device_limits& device = be.device().limits;
  fused_kernel<Stages...> kernel{steps, nullptr, {{stages}...}};
  using entry_type = entry_t<B, fused_kernel<Stages...>>;
  if (points > max_tiled_points || sizeof(entry_type) > device.max_argument_bytes) return false;
  const std::int64_t largest = least(limits(be, kernel).max_work_group_size, device.max_work_group_extent.x);
  const auto size_for = [&](std::int64_t items) { return least(largest, round_up(items, device.lockstep_width)); };
  if (one_group) {
    launch(be, {.work_group_size = size_for(points)}, kernel);
    return true;
  }
  if constexpr (HasResidentDispatch<B>) {
    if (!be.can_dispatch_resident()) return false;
    const std::int64_t size = size_for(greatest(ceil_div(points, device.multiprocessors), favoured_group_size));
    const std::int64_t groups = least(ceil_div(points, size), occupancy(be, size, kernel) * device.multiprocessors);
    if (groups == 0 || groups > device.max_num_groups.x) return false;
    auto arrivals = zeros<std::uint64_t>(be, 1);
    kernel.arrivals = arrivals.data();
    dispatch_call<entry_type> call{{}, make_entry(be, kernel)};
    for_each_dispatch(be, {.num_groups = groups, .work_group_size = size}, call,
                      [&] { be.dispatch_resident(call.shape, call.entry); });
    return true;
  }
  return false;
}

/// The quickest way for light kernels, by the points of the largest stage.
inline repeat_strategy choose_strategy(const device_limits& device, std::int64_t points, std::int64_t launches,
                                       bool can_use_graph, bool is_rank_1) {
  if (launches < 4 || device.lockstep_width == 1) return repeat_strategy::loop;
  const bool graph_pays = can_use_graph && launches >= 256;
  // Above rank 1 a point takes longer, so a graph overtakes one group sooner.
  if (points <= (graph_pays && !is_rank_1 ? 2 : 4) * fused_group_size) return repeat_strategy::one_group;
  const std::int64_t share = points / device.multiprocessors;
  if (share > 16 * fused_group_size) return repeat_strategy::loop;  // Each kernel outlasts a launch.
  return graph_pays ? repeat_strategy::graph : repeat_strategy::resident;
}

template <class B, class... Stages>
void repeat_stages(const B& be, repeat_strategy how, std::int64_t steps, const Stages&... stages) {
  std::int64_t points = 0;
  ((points = greatest(points, stages.box.size())), ...);
  if (points == 0 || steps == 0) return;
  if (how == repeat_strategy::loop || recording_on(be) != nullptr) return repeat_as_loop(be, steps, stages...);

  if constexpr (HasRangeLoops<B>) {
    if constexpr (requires { be.repeat(steps, stages...); }) return be.repeat(steps, stages...);
  } else {
    constexpr bool can_use_graph = HasGraphs<B> && !(Stages::uses_step || ...);
    if (how == repeat_strategy::automatic) {
      const std::int64_t launches =
          least<std::int64_t>(steps, INT32_MAX) * static_cast<std::int64_t>(sizeof...(Stages));
      how = choose_strategy(be.device().limits, points, launches, can_use_graph, ((Stages::rank == 1) && ...));
    }
    if constexpr (can_use_graph) {
      if (how == repeat_strategy::graph) return repeat_as_graph(be, steps, stages...);
    }
    // Larger arguments would not compile for some devices, and never pay for fusing.
    if constexpr ((sizeof(Stages) + ...) <= 3584) {
      const bool fuses = how == repeat_strategy::one_group || how == repeat_strategy::resident;
      if (fuses && try_fused(be, how == repeat_strategy::one_group, steps, points, stages...)) return;
    }
  }
  repeat_as_loop(be, steps, stages...);
}

}  // namespace detail

/// One `for_each` of a `repeat`. It refers to the buffers among its arguments, so it must not outlive them.
template <RangeLike R, Callable K, class... Args>
detail::stage_of<range_t<R>::rank, K, detail::stage_argument_t<Args>...> stage(const R& points, K kernel,
                                                                               Args&&... arguments) {
  return {range_t<R>{points}, std::move(kernel), {{std::forward<Args>(arguments)}...}};
}

template <class T>
concept Stage = detail::is_stage<T>;

/// `repeat` in a way of the caller's choice, for kernels too heavy for the automatic one.
template <Backend B, Stage First, Stage... Rest>
void repeat(const B& be, repeat_strategy how, std::int64_t steps, const First& first, const Rest&... rest) {
  if (steps < 0) detail::refuse("repeat's count is %ld; it must be at least 0", steps);
  [[maybe_unused]] const detail::trace_scope trace(be, first.kernel);
  detail::repeat_stages(be, how, steps, first.bind_to(be), rest.bind_to(be)...);
}

/// Queues the stages in order, `steps` times over, just as a loop of `for_each` calls would.
template <Backend B, Stage First, Stage... Rest>
void repeat(const B& be, std::int64_t steps, const First& first, const Rest&... rest) {
  repeat(be, repeat_strategy::automatic, steps, first, rest...);
}

}  // namespace ki
