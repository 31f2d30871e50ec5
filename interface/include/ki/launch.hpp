// Work-group kernels: options, validate, plan, dispatch.
#pragma once

#include <cstdint>
#include <ki/concepts.hpp>
#include <ki/detail/arguments.hpp>
#include <ki/detail/entry.hpp>
#include <ki/detail/plan_cache.hpp>
#include <ki/detail/recording.hpp>
#include <ki/geometry.hpp>
#include <ki/kernel.hpp>
#include <type_traits>

namespace ki {

/// A function object, or a kernel that a backend launches natively.
template <class K>
concept Kernel = std::is_class_v<K> || std::is_function_v<std::remove_pointer_t<K>>;

namespace detail {

/// A kernel that was not compiled by this library, such as a `__global__` function.
template <class B, class K>
concept NativeKernelOf = requires(const B& be, const K& kernel) { be.native_kernel(unwrap(kernel)); };

/// The entry of such a kernel. It cannot be told of a split grid.
template <class Entry>
concept NativeEntry = requires(const Entry& entry) { entry.native_identity(); };

template <class B, class K, class... Args>
auto make_entry(const B& be, const K& kernel, Args&... arguments) {
  if constexpr (NativeKernelOf<B, K>) {
    [[maybe_unused]] const argument_converter<B> convert{be};
    return be.native_kernel(unwrap(kernel)).bind(convert(arguments)...);
  } else {
    static_assert(std::is_class_v<K>,
                  "ki: this backend cannot launch a plain function: use a KI_LAMBDA or a class with operator()");
    static_assert(
        std::is_invocable_v<const unwrapped_t<K>&, const item_t<B>&, const received_t<converted_t<B, Args>>&...>,
        "ki::launch: the kernel cannot take these arguments. It needs a const operator()(ki::item_t<Backend>, "
        "arguments...), where a buffer or local memory arrives as a ki::view of the same type and rank, "
        "and a const buffer as a view of const");
    return launch_entry<typename B::raw_item, K, converted_t<B, Args>...>{
        {}, {}, detail::bind(be, kernel, arguments...), {}, {}, {}};
  }
}

/// Its address tells kernels apart in the caches.
template <class B, class Entry>
inline int kernel_tag = 0;

template <class B, class Entry>
kernel_probe probe_of(const B& be, const Entry& entry) {
  struct queries {
    static kernel_limits limits(const kernel_probe& probe) {
      if constexpr (HasKernelLimits<B>) {
        return static_cast<const B*>(probe.backend)->kernel_limits(*static_cast<const Entry*>(probe.entry));
      } else {
        return {probe.device.limits.max_work_group_size, probe.device.limits.max_local_bytes};
      }
    }
    static int resident_groups([[maybe_unused]] const kernel_probe& probe, [[maybe_unused]] int size) {
      if constexpr (HasOccupancy<B>) {
        const std::size_t bytes = probe.local.bytes(size) + reserved_local_bytes<typename B::raw_item>;
        return static_cast<const B*>(probe.backend)
            ->resident_groups(*static_cast<const Entry*>(probe.entry), size, bytes);
      } else {
        return 1;
      }
    }
  };
  auto identity = reinterpret_cast<std::uintptr_t>(&kernel_tag<B, Entry>);
  std::size_t argument_bytes = sizeof(Entry);
  if constexpr (NativeEntry<Entry>) {
    identity = entry.native_identity();
    argument_bytes = Entry::argument_bytes;
  }
  return {identity,      be.device(),     Entry::attributes,
          entry.local(), argument_bytes,  &be,
          &entry,        queries::limits, HasOccupancy<B> ? queries::resident_groups : nullptr};
}

template <class B, class Entry>
launch_plan plan_entry(const B& be, const launch_options& options, const Entry& entry) {
  launch_plan plan = cached_plan(probe_of(be, entry), options);
  if constexpr (NativeEntry<Entry>)
    plan.capacity = dispatch_capacity(plan.chosen.work_group_size, be.device().limits, INT64_MAX);
  const index3& groups = plan.chosen.num_groups;
  for (int axis = 0; NativeEntry<Entry> && axis < 3 && groups.count() > 0; ++axis) {
    if (groups[axis] > plan.capacity[axis]) {
      refuse(
          "the launch has %ld groups on axis %c, over the device's limit of %ld; a native kernel's grid cannot be "
          "split",
          groups[axis], axis_names[axis], plan.capacity[axis]);
    }
  }
  return plan;
}

template <class Entry>
struct dispatch_call {
  grid shape;
  Entry entry;

  template <class B>
  void operator()(const B& be) const {
    be.dispatch(shape, entry);
  }
};

/// Plans a call's entry, and calls `use()` with the call set to each piece of the grid.
template <class B, class Entry, class Use>
geometry for_each_dispatch(const B& be, const launch_options& options, dispatch_call<Entry>& call, const Use& use) {
  const launch_plan plan = plan_entry(be, options, call.entry);
  const geometry& chosen = plan.chosen;
  split_grid(chosen.num_groups, plan.capacity, [&](index3 first, index3 groups) {
    call.shape = {groups, chosen.work_group_size, chosen.local_bytes + reserved_local_bytes<typename B::raw_item>};
    call.entry.place(chosen, first);
    use();
  });
  return chosen;
}

template <class B, class K, class... Args>
using entry_t = decltype(make_entry(std::declval<const B&>(), std::declval<const K&>(), std::declval<Args&>()...));

}  // namespace detail

/// Queues `kernel(item, arguments...)` for every work-item of every group, and returns the geometry.
/// The kernel and its arguments are copied. Throws `invalid_launch` before anything runs.
template <Backend B, Kernel K, class... Args>
geometry launch(const B& be, const launch_options& options, const K& kernel, Args&&... arguments) {
  [[maybe_unused]] const detail::trace_scope trace(be, kernel);
  detail::dispatch_call<detail::entry_t<B, K, Args...>> call{{}, detail::make_entry(be, kernel, arguments...)};
  return detail::for_each_dispatch(be, options, call, [&] { detail::submit(be, call); });
}

/// The geometry that `launch` would use, or its refusal. Runs nothing.
template <Backend B, Kernel K, class... Args>
geometry plan(const B& be, const launch_options& options, const K& kernel, Args&&... arguments) {
  return detail::plan_entry(be, options, detail::make_entry(be, kernel, arguments...)).chosen;
}

/// The device's limits.
template <Backend B>
const device_limits& limits(const B& be) {
  return be.device().limits;
}

/// The largest group and the most local memory that a launch of this kernel may have.
template <Backend B, Kernel K, class... Args>
kernel_limits limits(const B& be, const K& kernel, Args&&... arguments) {
  const auto entry = detail::make_entry(be, kernel, arguments...);
  const detail::kernel_probe probe = detail::probe_of(be, entry);
  kernel_limits result = detail::cached_figures(probe, 0).limits;
  const std::int64_t bound = probe.attributes.group_bound();
  result.max_work_group_size =
      detail::group_budget(bound != 0 ? bound : INT64_MAX, {limits(be), result, probe.attributes, probe.local});
  return result;
}

/// How many groups of a size fit one multiprocessor at once; 1 if the backend has no figures.
template <Backend B, Kernel K, class... Args>
int occupancy(const B& be, const launch_size& work_group_size, const K& kernel, Args&&... arguments) {
  const auto entry = detail::make_entry(be, kernel, arguments...);
  const geometry one_group = detail::plan_entry(be, {.work_group_size = work_group_size}, entry).chosen;
  const detail::kernel_probe probe = detail::probe_of(be, entry);
  const auto size = static_cast<int>(one_group.work_group_size.count());
  return probe.resident_groups != nullptr ? probe.resident_groups(probe, size) : 1;
}

}  // namespace ki
