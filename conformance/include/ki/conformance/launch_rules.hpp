// Rules L: the launch table, ids and arguments.
#pragma once

#include <array>
#include <cstdint>
#include <ki/conformance/kernels.hpp>
#include <string>

namespace ki::conformance {

template <class B>
void without_ndrange_groups_are_as_given(context<B>& c) {
  c.expect_equal(expect_visits(c, {}).ndrange, {1, 1, 1}, "the range of a launch with no options");
  c.expect_equal(expect_visits(c, {.num_groups = {7, 3}}).work_group_size, {1, 1, 1}, "the default group");
  const index3 size = c.fit({5, 3, 2});
  c.expect_equal(expect_visits(c, {.work_group_size = size}).num_groups, {1, 1, 1}, "the default number of groups");
  const geometry chosen =
      expect_visits(c, {.num_groups = std::array<unsigned char, 3>{2, 11, 7}, .work_group_size = size});
  c.expect_equal(chosen.num_groups, {2, 11, 7}, "the number of groups");
}

template <class B>
void explicit_sizes_are_kept(context<B>& c) {
  for (const index3& wanted : {index3{97, 1, 1}, index3{7, 5, 1}, index3{1, 1, 3}, index3{4, 3, 2}}) {
    const index3 size = c.fit(wanted);
    const index3 ndrange{101, 13, 7};
    const geometry chosen = expect_visits(c, {.ndrange = ndrange, .work_group_size = size});
    c.expect_equal(chosen.work_group_size, size, "the group size");
    for (int axis = 0; axis < 3; ++axis) {
      c.expect_equal(chosen.num_groups[axis], (ndrange[axis] + size[axis] - 1) / size[axis], "the groups on an axis");
    }
  }
}

template <class B>
void auto_sizes_keep_the_cap(context<B>& c) {
  for (const index3& ndrange : {index3{1, 1, 1}, index3{10'007, 1, 1}, index3{101, 103, 1}, index3{23, 19, 29},
                                index3{1, 1, 1000}, index3{2, 2, 500}}) {
    for (const std::int64_t cap : {std::int64_t{1}, std::int64_t{7}, std::int64_t{100}, INT64_MAX}) {
      const index3 size = expect_visits(c, {.ndrange = ndrange, .max_work_group_size = cap}).work_group_size;
      c.expect_at_most(size.count(), cap, "the work-items in a group");
      c.expect_equal(c.fit(size), size, "the group within the device's limits");
    }
  }
}

template <class B>
void empty_launches_run_nothing(context<B>& c) {
  auto total = c.zeros(1);
  for (const launch_options& options :
       {launch_options{.ndrange = 0}, launch_options{.ndrange = {1, 0}}, launch_options{.ndrange = {0, 5}},
        launch_options{.ndrange = {4, 4, 0}}, launch_options{.num_groups = 0, .work_group_size = c.fit(256)}}) {
    c.expect_equal(c.launch(options, add_atomically{}, total, cell{1}).num_groups.count(), 0, "the number of groups");
  }
  plan(c.be, {.ndrange = 100}, add_atomically{}, total, cell{1});
  c.launch({}, add_atomically{}, total, cell{1000});
  c.expect_all(c.read(total), 1000, "the work done by empty launches, a plan, and then one work-item");
}

template <class B>
void grids_past_the_limits_run_whole(context<B>& c) {
  const std::int64_t pair = c.fit(index3{1, 2, 1}).y;
  expect_visits(c, {.ndrange = {2, 65'536 * pair}, .work_group_size = {1, pair}, .max_work_group_size = pair});
  expect_visits(c, {.ndrange = {1, 1, 176'000}, .work_group_size = 1});
  expect_visits(c, {.ndrange = 176'000, .work_group_size = 1});
  if (c.limits().lockstep_width == 1) return;
  expect_visits(c, {.ndrange = {2, 131'072}, .work_group_size = c.fit({16, 2, 1})});
  expect_visits(c, {.ndrange = {2, 1, 131'072}, .work_group_size = c.fit({16, 1, 2})});
}

template <class B>
void bad_launches_are_refused(context<B>& c) {
  auto total = c.zeros(1);
  const auto refused = [&](const launch_options& options, std::initializer_list<std::string> words) {
    c.expect_refusal("the launch", words, [&] { c.launch(options, add_atomically{}, total, cell{1}); });
  };
  const std::int64_t most = c.limits().max_work_group_size;
  refused({.ndrange = 4, .num_groups = 2}, {"ndrange", "num_groups"});
  refused({.ndrange = {4, -3}}, {"ndrange", "-3"});
  refused({.num_groups = -1}, {"num_groups", "-1"});
  refused({.ndrange = 0, .work_group_size = {1, 0}}, {"work_group_size", "0"});
  refused({.ndrange = 4, .max_work_group_size = 0}, {"max_work_group_size", "0"});
  refused({.ndrange = 4, .work_group_size = 3, .max_work_group_size = 2}, {"max_work_group_size", "3", "2"});
  refused({.work_group_size = most + 1}, {std::to_string(most + 1), std::to_string(most)});
  refused({.ndrange = {INT64_MAX, 2}}, {"2^63"});
  refused({.num_groups = {INT32_MAX, INT32_MAX, 3}}, {"2^63"});
  refused({.ndrange = UINT64_MAX}, {"ndrange"});
  for (int axis = 0; axis < 3; ++axis) {
    index3 size{1, 1, 1};
    size[axis] = detail::least(c.limits().max_work_group_extent[axis], most) + 1;
    refused({.ndrange = {2, 2, 500}, .work_group_size = size},
            {std::to_string(size[axis]), std::to_string(size[axis] - 1)});
  }
  c.launch({}, add_atomically{}, total, cell{1000});
  c.expect_all(c.read(total), 1000, "the work done by refused launches and then one work-item");
}

template <class B>
void arguments_are_copied_at_the_call(context<B>& c) {
  auto total = c.zeros(1);
  c.launch({}, write_late{}, total, cell{0});
  cell amount = 7;
  c.launch({}, add_atomically{}, total, amount);
  amount = 900;
  c.launch({}, add_atomically{}, total, amount);
  amount = 0;
  c.expect_all(c.read(total), 907 + amount, "the sum of a local that was 7 and then 900");
}

struct particle_views {
  view<cell> position;
  view<const cell> velocity;
  cell steps;
};

struct particles {
  buffer<cell> position;
  buffer<cell> velocity;

  template <class Convert>
  particle_views kernel_argument(const Convert& convert) {
    return {convert(position), convert(velocity), 3};
  }
};

template <class B>
struct scaler {
  cell factor;
  void scale(const B& be, view<cell> values) const {
    launch(
        be, {.ndrange = values.size()}, KI_CLASS_LAMBDA(item_t<B> item) {
          if (item.in_range()) values[item.global_id().x] *= factor;
        });
  }
};

template <class B>
void structs_pointers_and_captures_arrive(context<B>& c) {
  particles cloud{c.counting(101), c.counting(101, 1)};
  const auto offsets = c.counting(101, 5);
  const char captured = 2;
  c.launch(
      {.ndrange = 101},
      KI_LAMBDA(item_t<B> item, char small, particle_views moving, const cell* pointer, double real,
                std::span<const cell> span) {
        const std::int64_t i = item.global_id().x;
        if (!item.in_range()) return;
        moving.position[i] +=
            moving.steps * moving.velocity[i] + pointer[i] + span[i] + small + captured + static_cast<cell>(real);
      },
      char{1}, cloud, offsets.data(), 40.0, offsets.view().span());
  scaler<B>{10}.scale(c.be, cloud.position.view());
  c.expect_each(
      c.read(cloud.position), [](cell i) { return 10 * (i + 3 * (i + 1) + 2 * (i + 5) + 43); }, "the positions");
}

template <class B>
void random_launches_match_the_model(context<B>& c) {
  for (int round = 0; round < 60; ++round) {
    const auto extent = [&](std::int64_t most) { return c.random(0, 2) == 0 ? 1 : c.random(1, most); };
    const index3 size = c.fit({extent(40), extent(9), extent(5)});
    launch_options options;
    if (c.random(0, 3) == 0) {
      options.num_groups = index3{extent(7), extent(5), extent(3)};
    } else {
      options.ndrange = index3{extent(150), extent(25), extent(9)};
    }
    if (c.random(0, 1) == 0) options.work_group_size = size;
    if (c.random(0, 1) == 0) options.max_work_group_size = size.count() + c.random(0, 50);
    expect_visits(c, options);
  }
}

/// Only the first work-item of a group and the last of the range report, so atomics stay few.
struct tally_huge_launch {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell> tally) const {
    const index3 id = item.global_id();
    const index3 all = item.ndrange();
    if (item.local_linear_id() == 0) {
      cell inside = 1;
      for (int axis = 0; axis < 3; ++axis) inside *= detail::least(item.local_size()[axis], all[axis] - id[axis]);
      atomic_add(tally[0], inside);
    }
    if (id.x == all.x - 1 && item.in_range()) {
      atomic_ref<cell>(tally[1]).fetch_max((id.z * all.y + id.y) * all.x + id.x, std::memory_order_relaxed);
    }
  }
};

template <class B>
void launches_pass_32_bits_slow(context<B>& c) {
  constexpr std::int64_t two_to_32 = std::int64_t{1} << 32;
  for (const launch_options& options : {launch_options{.ndrange = two_to_32 + 5}, launch_options{.ndrange = two_to_32},
                                        launch_options{.ndrange = {2048, 2048, 513}},
                                        launch_options{.ndrange = two_to_32 - 511, .work_group_size = c.fit(512)}}) {
    auto tally = c.zeros(2);
    const std::int64_t count = c.launch(options, tally_huge_launch{}, tally).ndrange.count();
    c.expect_same(c.read(tally), {count, count - 1}, "the count and the largest index");
  }
}

template <class B>
void add_launch_rules(rule_list<B>& list) {
  KI_RULE(L1, without_ndrange_groups_are_as_given);
  KI_RULE(L2, explicit_sizes_are_kept);
  KI_RULE(L3, auto_sizes_keep_the_cap);
  KI_RULE(L4, empty_launches_run_nothing);
  KI_RULE(L5, grids_past_the_limits_run_whole);
  KI_RULE(L6, bad_launches_are_refused);
  KI_RULE(L7, arguments_are_copied_at_the_call);
  KI_RULE(L8, structs_pointers_and_captures_arrive);
  KI_RULE(L9, random_launches_match_the_model);
  KI_RULE(L10, launches_pass_32_bits_slow);
}

}  // namespace ki::conformance
