// A loop of range kernels as one kernel, with a barrier between stages.
#pragma once

#include <atomic>
#include <cstdint>
#include <ki/atomic.hpp>
#include <ki/detail/arguments.hpp>
#include <ki/detail/divider.hpp>
#include <ki/detail/entry.hpp>
#include <ki/detail/mailbox.hpp>
#include <ki/detail/range_entry.hpp>
#include <ki/work_item.hpp>

namespace ki::detail {

/// Stands for the step number among a stage's arguments.
struct step_placeholder {
  std::int64_t value = 0;
  KI_INLINE constexpr operator std::int64_t() const { return value; }
};

template <class A>
KI_INLINE decltype(auto) at_step(const A& argument, [[maybe_unused]] std::int64_t step) {
  if constexpr (std::same_as<A, step_placeholder>) {
    return step_placeholder{step};
  } else {
    return (argument);
  }
}

/// A stage with its arguments converted.
template <int Rank, class Bound>
struct bound_stage;

template <int Rank, class Held, class... Args>
struct bound_stage<Rank, bound_kernel<Held, Args...>> {
  static constexpr int rank = Rank;
  static constexpr bool uses_step = (std::same_as<Args, step_placeholder> || ...);
  range<Rank> box;
  flat_range<Rank, std::uint32_t> points;  ///< Empty if the range is too large to fuse.
  bound_kernel<Held, Args...> bound;

  /// The kernel for one step.
  KI_INLINE bound_kernel<Held, Args...> at(std::int64_t step) const {
    return bound.arguments.apply([&](const Args&... arguments) {
      return bound_kernel<Held, Args...>{bound.kernel, {{at_step(arguments, step)}...}};
    });
  }
};

/// The most work-items in a group of a fused kernel. Few, large groups make the barrier quick.
inline constexpr std::int64_t fused_group_size = 1024;

/// All of its groups must be resident at once.
template <class... Stages>
struct fused_kernel {
  static constexpr ki::attributes attributes{.max_work_group_size = fused_group_size};
  std::int64_t steps;
  std::uint64_t* arrivals;  ///< Starts as 0; not used by a single group.
  pack<Stages...> stages;

  template <WorkItem Item>
  KI_INLINE void operator()(const Item& item) const {
    std::uint64_t expected = 0;
    const auto run = [&](const auto& stage, std::int64_t step) {
      const auto kernel = stage.at(step);
      const auto count = static_cast<std::uint32_t>(stage.points.size());
      const auto stride = item.template global_size<std::uint32_t>().x;
      KI_NO_UNROLL
      for (auto i = item.template global_id<std::uint32_t>().x; i < count; i += stride) kernel(stage.points[i]);
      wait_for_all(item, expected);
    };
    stages.apply([&](const Stages&... each) {
      KI_NO_UNROLL
      for (std::int64_t step = 0; step < steps; ++step) (run(each, step), ...);
    });
  }

 private:
  template <class Item>
  KI_INLINE void wait_for_all(const Item& item, std::uint64_t& expected) const {
    item.barrier();
    const auto groups = item.template num_groups<std::uint32_t>().x;
    if (groups == 1) return;
    expected += groups;
    if (item.local_id().x == 0) {
      const atomic_ref<std::uint64_t> arrived(*arrivals);
      arrived.fetch_add(1, std::memory_order_release);
      while (arrived.load(std::memory_order_relaxed) < expected) let_others_run();
      atomic_fence(std::memory_order_acquire);
    }
    item.barrier();
  }
};

template <class Raw, class... Stages>
inline constexpr bool has_few_groups<launch_entry<Raw, fused_kernel<Stages...>>> = true;

}  // namespace ki::detail
