// Rules G: barriers, local memory and collectives in a work-group.
#pragma once

#include <cstdint>
#include <ki/conformance/kernels.hpp>

namespace ki::conformance {

struct group_sums {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell> out, view<const cell> in, view<cell> tile) const {
    const std::int64_t id = item.local_id().x;
    tile[id] = item.in_range() ? in[item.global_id().x] : 0;
    for (std::int64_t distance = 1; distance < tile.size(); distance *= 2) {
      item.barrier();
      if (id % (2 * distance) == 0 && id + distance < tile.size()) tile[id] += tile[id + distance];
    }
    if (id == 0) out[item.group_id().x] = tile[0];
  }
};

template <class B>
void padding_takes_part_in_barriers(context<B>& c) {
  c.needs_groups_of(2);
  const std::int64_t size = c.fit(256);
  const std::int64_t count = 4 * size - size * 3 / 32 - (size < 32 ? 1 : 0);
  auto sums = c.zeros(4);
  c.launch({.ndrange = count, .work_group_size = size}, group_sums{}, sums, ones<cell>(c.be, count),
           local_per_item<cell>());
  c.expect_same(c.read(sums), {size, size, size, count - 3 * size}, "the sum of ones in each group");
}

/// Each round passes values a quarter of the way round the group, in local and in global memory.
struct pass_values_round {
  static constexpr ki::attributes attributes{.max_work_group_size = 1024};

  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell> stale, view<cell> global, view<cell> tile, int rounds) const {
    const std::int64_t size = item.local_linear_size();
    const std::int64_t id = item.local_linear_id();
    const std::int64_t other = (id + (size + 3) / 4) % size;
    const std::int64_t base = item.group_id().x * size;
    for (int round = 0; round < rounds; ++round) {
      tile[id] = global[base + id] = (base + id) * rounds + round;
      item.barrier();
      const cell wanted = (base + other) * rounds + round;
      if (tile[other] != wanted || global[base + other] != wanted) atomic_add(stale[item.group_id().x], 1);
      item.barrier();
    }
  }
};

template <class B>
void expect_no_stale_value(context<B>& c, const index3& wanted_size, std::int64_t groups, int rounds) {
  c.needs_groups_of(2);
  const index3 size = c.fit(wanted_size);
  auto stale = c.zeros(groups);
  c.launch({.num_groups = groups, .work_group_size = size}, pass_values_round{}, stale, c.zeros(groups * size.count()),
           local_per_item<cell>(), rounds);
  c.expect_all(c.read(stale), 0, "the stale values that each group read");
}

template <class B>
void barriers_order_memory_in_loops(context<B>& c) {
  expect_no_stale_value(c, {256, 1, 1}, 1, 1000);
  expect_no_stale_value(c, {1024, 1, 1}, 1, 20);
}

template <class B>
void barriers_span_all_axes(context<B>& c) {
  for (const index3& size : {index3{17, 13, 1}, index3{1, 200, 1}, index3{5, 7, 9}, index3{2, 2, 64}})
    expect_no_stale_value(c, size, 1, 10);
}

template <class B>
void local_memory_is_the_groups_own(context<B>& c) {
  expect_no_stale_value(c, {96, 1, 1}, 8 * c.limits().multiprocessors + 2, 3);
}

struct alignas(64) aligned_block {
  cell value;
};

struct fill_local_arguments {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<char> bytes, view<cell> found, view<char> each, view<cell, 2> tile,
                              view<aligned_block> blocks, view<cell, 3> box) const {
    const std::int64_t id = item.local_linear_id();
    each[id] = 1;
    blocks[id].value = 10;
    if (id == 0) {
      for (char& byte : bytes.span()) byte = 100;
      for (cell& value : tile.span()) value = 1000;
      for (cell& value : box.span()) value = 1'000'000;
    }
    const cell members = group_reduce(item, cell{1}, plus{});
    if (id != item.local_linear_size() - 1) return;
    for (const char byte : bytes.span()) found[0] += byte;
    for (std::int64_t i = 0; i < members; ++i) found[1] += each[i] + blocks[i].value;
    for (const cell value : tile.span()) found[2] += value;
    for (const cell value : box.span()) found[3] += value;
    found[4] = tile.extent(0) * 100 + box.extent(2);
    found[5] = static_cast<cell>(reinterpret_cast<std::uintptr_t>(blocks.data()) % 64 +
                                 reinterpret_cast<std::uintptr_t>(tile.data()) % 16);
  }
};

template <class B>
void local_arguments_are_apart_and_aligned(context<B>& c) {
  const std::int64_t size = c.fit(37);
  auto found = c.zeros(6);
  c.launch({.work_group_size = size}, fill_local_arguments{}, local<char>(3), found, local_per_item<char>(),
           local<cell, 17, 16>(), local_per_item<aligned_block>(), local<cell>(2, 3, 5));
  c.expect_same(c.read(found), {300, 11 * size, 272'000, 30'000'000, 1705, 0},
                "the sums, extents and misalignment of local memory");
}

template <class B>
void any_group_may_be_first_to_wait(context<B>& c) {
  c.needs_groups_of(2);
  const std::int64_t size = c.fit(70);
  auto out = c.zeros(5 * size);
  c.launch(
      {.num_groups = 5, .work_group_size = size},
      KI_LAMBDA(item_t<B> item, view<cell> result, view<cell> tile) {
        const std::int64_t id = item.local_id().x;
        tile[id] = id;
        const bool waits = item.group_id().x % 2 == 1;
        if (waits) item.barrier();
        result[item.global_id().x] = tile[waits ? tile.size() - 1 - id : id];
      },
      out, local_per_item<cell>());
  c.expect_each(
      c.read(out), [&](cell i) { return i / size % 2 == 1 ? size - 1 - i % size : i % size; },
      "the ids, reversed in odd groups");
}

struct group_collectives {
  static constexpr ki::attributes attributes{.max_work_group_size = 1024};
  static constexpr int results = 8;

  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell, 2> out) const {
    const std::int64_t id = item.local_linear_id();
    const std::int64_t last = item.local_linear_size() - 1;
    const std::int64_t row = item.group_id().x * (last + 1) + id;
    const linear_map own = linear_map::of(row);
    out(0, row) = group_reduce(item, own, compose{}).digest();
    out(1, row) = group_inclusive_scan(item, own, compose{}).digest();
    out(2, row) = group_exclusive_scan(item, own, linear_map::of(-7), compose{}).digest();
    out(3, row) = group_broadcast(item, own, last / 2).digest();
    out(4, row) = group_reduce(item, static_cast<int>(id) - 5, minimum{});
    out(5, row) = static_cast<cell>(group_reduce(item, static_cast<double>(id), plus{}));
    out(6, row) = (group_any(item, id == last) ? 1 : 0) + (group_any(item, false) ? 10 : 0);
    out(7, row) = (group_all(item, true) ? 1 : 0) + (group_all(item, id != last) ? 10 : 0);
  }
};

template <class B>
void group_collectives_match_the_model(context<B>& c) {
  for (const index3& wanted : {index3{1, 1, 1}, index3{48, 1, 1}, index3{64, 1, 1}, index3{13, 5, 3},
                               index3{1000, 1, 1}, index3{1024, 1, 1}}) {
    const std::int64_t size = c.fit(wanted).count();
    auto out = c.zeros(group_collectives::results, 2 * size);
    c.launch({.num_groups = 2, .work_group_size = c.fit(wanted)}, group_collectives{}, out);
    c.expect_each(
        c.read(out),
        [&](std::int64_t i) -> cell {
          const std::int64_t row = i / group_collectives::results;
          const std::int64_t first = row / size * size;
          switch (i % group_collectives::results) {
            case 0:
              return composed(identity_map, first, first + size).digest();
            case 1:
              return composed(identity_map, first, row + 1).digest();
            case 2:
              return composed(linear_map::of(-7), first, row).digest();
            case 3:
              return linear_map::of(first + (size - 1) / 2).digest();
            case 4:
              return -5;
            case 5:
              return size * (size - 1) / 2;
            default:
              return 1;
          }
        },
        "eight results a work-item (reduce, two scans, broadcast, minimum, sum, any, all)");
  }
}

template <class B>
void add_group_rules(rule_list<B>& list) {
  KI_RULE(G1, padding_takes_part_in_barriers);
  KI_RULE(G2, barriers_order_memory_in_loops);
  KI_RULE(G3, barriers_span_all_axes);
  KI_RULE(G4, local_memory_is_the_groups_own);
  KI_RULE(G5, local_arguments_are_apart_and_aligned);
  KI_RULE(G6, any_group_may_be_first_to_wait);
  KI_RULE(G7, group_collectives_match_the_model);
}

}  // namespace ki::conformance
