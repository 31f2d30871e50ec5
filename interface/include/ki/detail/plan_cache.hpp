// Remembers plans and occupancy figures, so that a repeated launch plans and queries nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ki/detail/planner.hpp>
#include <ki/device.hpp>
#include <ki/geometry.hpp>
#include <mutex>
#include <type_traits>

namespace ki::detail {

template <class... Words>
constexpr std::uint64_t hash_words(Words... words) {
  std::uint64_t hash = 0;
  std::uint64_t factor = 0x9e3779b97f4a7c15;
  // The factors are constants, so the products do not wait for each other.
  ((hash += static_cast<std::uint64_t>(words) * factor, factor = (factor * 0xd1342543de82ef95 + 2) | 1), ...);
  return hash;
}

/// A fixed number of entries, which needs neither the heap nor a destructor. Keys have `hash()`,
/// and are compared as bytes, which is much less to compile.
template <class Key, class Value, std::size_t Sets>
  requires std::has_unique_object_representations_v<Key>
class bounded_cache {
 public:
  const Value* find(const Key& key) const {
    for (const entry& held : sets_[set_of(key)].ways) {
      if (held.used && std::memcmp(&held.key, &key, sizeof key) == 0) return &held.value;
    }
    return nullptr;
  }

  const Value& insert(const Key& key, const Value& value) {
    set& candidates = sets_[set_of(key)];
    entry& oldest = candidates.ways[candidates.inserted++ % way_count];
    oldest = {true, key, value};
    return oldest.value;
  }

 private:
  static constexpr unsigned way_count = 4;
  static std::size_t set_of(const Key& key) { return (key.hash() >> 40) % Sets; }

  struct entry {
    bool used;
    Key key;
    Value value;
  };
  struct set {
    entry ways[way_count];
    unsigned inserted;
  };
  set sets_[Sets];
};

/// A kernel on a backend, with its types erased so that planning is compiled once.
struct kernel_probe {
  std::uintptr_t identity;
  const device_info& device;
  ki::attributes attributes;
  local_request local;
  std::size_t argument_bytes;
  const void* backend;
  const void* entry;
  kernel_limits (*limits)(const kernel_probe&);
  int (*resident_groups)(const kernel_probe&, int size);  ///< Null without occupancy figures.
};

struct kernel_key {
  std::uintptr_t kernel;
  std::uint64_t device;
  std::int64_t cap;  ///< 0 where no size is to be advised.
  std::size_t fixed_local;
  std::size_t local_per_item;

  kernel_key() = default;
  kernel_key(const kernel_probe& probe, std::int64_t group_cap)
      : kernel(probe.identity),
        device(fingerprint(probe.device)),
        cap(group_cap),
        fixed_local(probe.local.fixed),
        local_per_item(probe.local.per_item) {}

  std::uint64_t hash() const { return hash_words(kernel, device, cap, fixed_local, local_per_item); }

 private:
  // The limits count too, for a backend whose handles have limits of their own but one index.
  static std::uint64_t fingerprint(const device_info& device) {
    const device_limits& l = device.limits;
    return hash_words(device.id.index, l.max_work_group_size, l.max_work_group_extent.x, l.max_work_group_extent.y,
                      l.max_work_group_extent.z, l.max_num_groups.x, l.max_num_groups.y, l.max_num_groups.z,
                      l.max_items_per_axis, l.max_local_bytes, l.max_argument_bytes, l.multiprocessors,
                      l.lockstep_width);
  }
};

/// What the backend says of a kernel.
struct kernel_figures {
  kernel_limits limits;
  std::int64_t advised_size = 0;
  std::int64_t resident_groups = 0;  ///< On one multiprocessor, at the advised size.
};

[[gnu::cold, gnu::noinline]] inline kernel_figures query_figures(const kernel_probe& probe, std::int64_t cap) {
  kernel_figures figures{probe.limits(probe)};
  if (cap == 0) return figures;
  const device_limits& device = probe.device.limits;
  const std::int64_t budget = group_budget(cap, {device, figures.limits, probe.attributes, probe.local});
  figures.advised_size = device.lockstep_width == 1 ? budget : least(budget, favoured_group_size);
  figures.resident_groups = 1;
  if (probe.resident_groups != nullptr && probe.local.bytes(1) <= figures.limits.max_local_bytes) {
    const auto resident = [&](std::int64_t size) { return probe.resident_groups(probe, static_cast<int>(size)); };
    figures.advised_size = advise_group_size(budget, device.lockstep_width, resident);
    figures.resident_groups = resident(figures.advised_size);
  }
  return figures;
}

[[gnu::cold, gnu::noinline]] inline kernel_figures process_figures(const kernel_probe& probe, const kernel_key& key) {
  static bounded_cache<kernel_key, kernel_figures, 1024> all{};
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const kernel_figures* known = all.find(key)) return *known;
  return all.insert(key, query_figures(probe, key.cap));
}

/// `query_figures` behind a cache for this thread and a larger one for the process.
[[gnu::noinline]] inline kernel_figures cached_figures(const kernel_probe& probe, std::int64_t cap) {
  thread_local bounded_cache<kernel_key, kernel_figures, 16> recent{};
  const kernel_key key(probe, cap);
  if (const kernel_figures* known = recent.find(key)) return *known;
  return recent.insert(key, process_figures(probe, key));
}

struct launch_plan {
  geometry chosen;
  index3 capacity;  ///< Groups in one dispatch.
};

/// Cold, like all that runs once for many launches, which spares every user's build its optimisation.
[[gnu::cold, gnu::noinline]] inline launch_plan make_plan(const kernel_probe& probe, const launch_options& options) {
  validate_options(options);
  const kernel_figures figures =
      cached_figures(probe, is_auto_sized(options, probe.attributes) ? options.max_work_group_size.value : 0);
  const launch_facts facts{probe.device.limits, figures.limits, probe.attributes, probe.local, probe.argument_bytes};
  const geometry chosen = plan_geometry(options, facts, figures.advised_size);
  return {chosen, dispatch_capacity(chosen.work_group_size, facts.device)};
}

/// Validates and plans a launch, unless this thread has lately planned the same one.
[[gnu::noinline]] inline launch_plan cached_plan(const kernel_probe& probe, const launch_options& options) {
  // All zeros at first, unlike the options, so that the cache takes no room in the binary.
  struct plan_key {
    kernel_key kernel;
    index3 ndrange, num_groups, size;
    std::int64_t given;
    std::uint64_t hash() const { return hash_words(kernel.hash(), ndrange.x, ndrange.y, ndrange.z, num_groups.x); }
  };
  thread_local bounded_cache<plan_key, launch_plan, 32> recent{};
  const std::int64_t cap = options.max_work_group_size.value;
  const plan_key key{{probe, cap},
                     *options.ndrange,
                     *options.num_groups,
                     *options.work_group_size,
                     (options.ndrange ? 1 : 0) + (options.num_groups ? 2 : 0) + (options.work_group_size ? 4 : 0)};
  if (const launch_plan* known = recent.find(key)) return *known;
  return recent.insert(key, make_plan(probe, options));
}

}  // namespace ki::detail
