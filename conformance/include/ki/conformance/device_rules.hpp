// Rules D: limits and occupancy figures are true, and auto-sizing follows them.
#pragma once

#include <cstdint>
#include <ki/conformance/kernels.hpp>
#include <string>

namespace ki::conformance {

template <class B>
void limits_make_sense(context<B>& c) {
  const device_info& device = c.be.device();
  const device_limits& limits = device.limits;
  c.expect(!device.id.backend.empty() && !device.name.empty(), "the backend and the device have names");
  c.expect(describe(c.be).find(device.name) != std::string::npos, "the description has the device's name");
  c.expect(limits.multiprocessors >= 1 && limits.lockstep_width >= 1,
           "there is at least one multiprocessor and one lane");
  c.expect(limits.max_work_group_size >= 1 && limits.max_items_per_axis >= limits.max_work_group_size,
           "a group fits a dispatch");
  for (int axis = 0; axis < 3; ++axis) {
    c.expect(limits.max_work_group_extent[axis] >= 1 && limits.max_num_groups[axis] >= 1,
             "each axis takes a work-item");
  }
  c.expect_at_most(limits.max_work_group_size, max_supported_group_size, "the largest group");
  const std::int64_t width = limits.sub_group_size;
  c.expect(width >= 1 && width <= 64 && (width & (width - 1)) == 0, "the sub-group size is a power of two up to 64");
  c.expect(HasSubGroups<B> || width == 1, "the sub-group size is 1 without sub-groups");
  c.expect(c.make().device().id == device.id, "handles from one factory are on one device");
}

template <class B>
void the_largest_groups_launch(context<B>& c) {
  auto total = c.zeros(1);
  const std::int64_t most = limits(c.be, add_atomically{}, total, cell{1}).max_work_group_size;
  c.expect_at_most(most, c.limits().max_work_group_size, "a kernel's largest group");
  cell wanted = 0;
  for (int first = 0; first < 3; ++first) {
    index3 size{1, 1, 1};
    for (int axis = first; axis < first + 3; ++axis) {
      size[axis % 3] = detail::least(c.limits().max_work_group_extent[axis % 3], most / size.count());
    }
    wanted += c.launch({.num_groups = 3, .work_group_size = size}, add_atomically{}, total, cell{1}).ndrange.count();
    c.expect_all(c.read(total), wanted, "the work-items that ran");
  }
}

/// Fills local memory, and sums what the next work-item wrote.
struct sum_local_bytes {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell> total, view<std::uint8_t> bytes) const {
    const std::int64_t size = item.local_linear_size();
    for (std::int64_t i = item.local_linear_id(); i < bytes.size(); i += size)
      bytes[i] = static_cast<std::uint8_t>(i % 251);
    item.barrier();
    cell sum = 0;
    for (std::int64_t i = (item.local_linear_id() + 1) % size; i < bytes.size(); i += size) sum += bytes[i];
    atomic_add(total[0], sum);
  }
};

template <class B>
void all_local_memory_is_usable(context<B>& c) {
  auto total = c.zeros(1);
  const auto most =
      static_cast<std::int64_t>(limits(c.be, sum_local_bytes{}, total, local<std::uint8_t>(0)).max_local_bytes);
  c.expect_equal(most, static_cast<std::int64_t>(c.limits().max_local_bytes),
                 "the local memory of a kernel with none of its own");
  for (const std::int64_t bytes :
       {std::int64_t{0}, std::int64_t{60'000}, std::int64_t{0}, std::int64_t{49'153}, std::int64_t{65'536}, most}) {
    if (bytes > most) continue;
    ki::fill(c.be, total, 0);
    const geometry chosen = c.launch({.ndrange = 200}, sum_local_bytes{}, total, local<std::uint8_t>(bytes));
    c.expect_equal(static_cast<std::int64_t>(chosen.local_bytes), bytes, "the local bytes in the geometry");
    const cell rest = bytes % 251;
    c.expect_all(c.read(total), chosen.num_groups.x * (bytes / 251 * 31'375 + rest * (rest - 1) / 2),
                 "the sum of local memory");
  }
  c.expect_refusal("one byte more", {std::to_string(most + 1), std::to_string(most)},
                   [&] { c.launch({}, sum_local_bytes{}, total, local<std::uint8_t>(most + 1)); });
}

template <int Count>
struct big_argument {
  cell values[Count];
};

struct sum_argument {
  template <WorkItem Item, int Count>
  KI_FUNCTION void operator()(Item /*item*/, view<cell> total, const big_argument<Count>& big) const {
    for (int i = 0; i < Count; ++i) total[0] += big.values[i] * (i + 1);
  }
};

template <int Count, class B>
void expect_argument_arrives(context<B>& c) {
  big_argument<Count> big{};
  cell wanted = 0;
  for (int i = 0; i < Count; ++i) wanted += (big.values[i] = c.random(1, 1000)) * (i + 1);
  auto total = c.zeros(1);
  const std::size_t limit = c.limits().max_argument_bytes;
  if (sizeof big > limit) {
    c.expect_refusal("an argument past the limit", {std::to_string(limit)},
                     [&] { c.launch({}, sum_argument{}, total, big); });
  } else if (sizeof big + 256 <= limit) {
    c.launch({}, sum_argument{}, total, big);
    c.expect_all(c.read(total), wanted, "the checksum of a large argument");
  }
}

template <class B>
void large_arguments_arrive_or_are_refused(context<B>& c) {
  expect_argument_arrives<3072 / 8>(c);
  expect_argument_arrives<4224 / 8>(c);
}

struct wide_row {
  std::uint8_t bytes[256];
};

struct touch_rows {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell> total, view<wide_row> rows, view<std::uint8_t> fixed) const {
    rows[item.local_linear_id()].bytes[255] = 1;
    if (item.local_linear_id() == 0) fixed[fixed.size() - 1] = 0;
    item.barrier();
    if (item.in_range()) atomic_add(total[0], rows[rows.size() - 1].bytes[255] + fixed[fixed.size() - 1]);
  }
};

template <class B>
void local_memory_bounds_the_auto_size(context<B>& c) {
  // It leaves room for 160 rows, as 8 KiB does under a limit of 48 KiB.
  const auto fixed = static_cast<std::int64_t>(c.limits().max_local_bytes) - std::int64_t{160} * 256;
  if (fixed < 1) throw not_exercised{"it needs more than 40 KiB of local memory"};
  auto total = c.zeros(1);
  // So many points that, but for local memory, larger groups would be chosen.
  const std::int64_t count = 512 * c.limits().multiprocessors - 1;
  const geometry chosen =
      c.launch({.ndrange = count}, touch_rows{}, total, local_per_item<wide_row>(), local<std::uint8_t>(fixed));
  c.expect_at_most(chosen.work_group_size.x, 160, "the group size");
  c.expect_all(c.read(total), count, "the work-items that ran");
}

template <class B>
void auto_sizes_waste_little(context<B>& c) {
  if (c.limits().lockstep_width < 32) throw not_exercised{"it is for devices that run 32 or more lanes in lockstep"};
  for (int round = 0; round < 300; ++round) {
    index3 ndrange;
    while (ndrange.count() < 10'000) {
      for (int axis = 0; axis < 3; ++axis) ndrange[axis] = c.random(1, std::int64_t{1} << c.random(0, 14));
    }
    const geometry chosen = plan(c.be, {.ndrange = ndrange}, add_atomically{}, view<cell>(), cell{1});
    c.note("planned as " + to_string(chosen));
    c.expect(chosen.work_group_size.count() >= 32, "groups have at least 32 work-items");
    c.expect_at_most(chosen.num_groups.count() * chosen.work_group_size.count(), ndrange.count() * 115 / 100,
                     "the work-items with padding");
  }
  const geometry few = plan(c.be, {.ndrange = 4000}, add_atomically{}, view<cell>(), cell{1});
  c.note("planned as " + to_string(few));
  c.expect(few.num_groups.x >= detail::least(c.limits().multiprocessors, 4000 / c.limits().lockstep_width),
           "a small range is spread over the multiprocessors");
}

template <class B>
int resident_with(const context<B>& c, std::int64_t size, std::size_t bytes) {
  return occupancy(c.be, size, sum_local_bytes{}, view<cell>(), local<std::uint8_t>(bytes));
}

template <class B>
std::int64_t largest_summing_group(const context<B>& c) {
  return c.fit(limits(c.be, sum_local_bytes{}, view<cell>(), local<std::uint8_t>(0)).max_work_group_size);
}

template <class B>
void occupancy_responds_to_size_and_memory(context<B>& c) {
  const std::int64_t largest = largest_summing_group(c);
  const std::int64_t small = detail::least(largest, c.limits().lockstep_width);
  const std::size_t all = c.limits().max_local_bytes;
  c.expect(resident_with(c, largest, all) >= 1, "a group that can launch is resident");
  for (std::int64_t size = small; size + small <= largest; size += small) {
    c.expect_at_most(resident_with(c, size + small, 0), resident_with(c, size, 0),
                     "the resident groups of a larger size");
  }
  if (largest < 8 * small) throw not_exercised{"it needs groups of eight times the lockstep width"};
  c.expect(resident_with(c, small, 0) > resident_with(c, largest, 0), "more small groups than large ones are resident");
  c.expect(resident_with(c, small, 0) > resident_with(c, small, all), "local memory limits the resident groups");
}

template <class B>
void auto_sizes_follow_occupancy(context<B>& c) {
  const std::int64_t largest = largest_summing_group(c);
  const std::int64_t step = detail::greatest(c.limits().lockstep_width, 32);
  if (largest < step) throw not_exercised{"it needs groups of 32 work-items"};
  for (const std::size_t share : {1000, 5, 2, 1}) {
    const std::size_t bytes = c.limits().max_local_bytes / share;
    const geometry chosen =
        plan(c.be, {.ndrange = std::int64_t{1} << 30}, sum_local_bytes{}, view<cell>(), local<std::uint8_t>(bytes));
    c.note("planned as " + to_string(chosen) + " with " + std::to_string(bytes) + " bytes of local memory");
    const std::int64_t resident = chosen.work_group_size.x * resident_with(c, chosen.work_group_size.x, bytes);
    c.expect(resident > 0, "the chosen size is resident");
    for (std::int64_t size = step; size <= largest; size += step) {
      c.expect_at_most(size * resident_with(c, size, bytes) * 85 / 100, resident,
                       "85% of the resident work-items of another size");
    }
  }
}

template <class B>
void add_device_rules(rule_list<B>& list) {
  KI_RULE(D1, limits_make_sense);
  KI_RULE(D2, the_largest_groups_launch);
  KI_RULE(D3, all_local_memory_is_usable);
  KI_RULE(D4, large_arguments_arrive_or_are_refused);
  KI_RULE(D5, local_memory_bounds_the_auto_size);
  KI_RULE(D6, auto_sizes_waste_little);
  KI_OPTIONAL_RULE(D7, HasOccupancy, occupancy_responds_to_size_and_memory)
  KI_OPTIONAL_RULE(D8, HasOccupancy, auto_sizes_follow_occupancy)
}

}  // namespace ki::conformance
