// Rules S: sub-groups. A backend without them has sub-groups of one, and S1 to S4 hold all the same.
#pragma once

#include <cstdint>
#include <functional>
#include <ki/conformance/kernels.hpp>

namespace ki::conformance {

/// Where the model puts a work-item.
struct lane_model {
  std::int64_t id, lane, first, members, width, size;
};

/// Runs a kernel that writes `results` values a work-item, in full and partial sub-groups.
template <class B, class K>
void expect_lane_results(context<B>& c, const K& kernel, int results, const char* what,
                         const std::function<std::vector<cell>(const lane_model&)>& model) {
  const std::int64_t width = c.limits().sub_group_size;
  for (const index3& wanted :
       {index3{1, 1, 1}, index3{48, 1, 1}, index3{128, 1, 1}, index3{7, 5, 3}, index3{2, 100, 1}}) {
    const std::int64_t size = c.fit(wanted).count();
    auto out = c.zeros(results, size);
    c.launch({.work_group_size = c.fit(wanted)}, kernel, out);
    std::vector<cell> rows;
    for (std::int64_t id = 0; id < size; ++id) {
      const std::int64_t first = id / width * width;
      for (const cell value : model({id, id - first, first, detail::least(width, size - first), width, size}))
        rows.push_back(value);
    }
    c.expect_same(c.read(out), rows, what);
  }
}

template <class B>
void sub_groups_are_runs_of_work_items(context<B>& c) {
  expect_lane_results(
      c,
      KI_LAMBDA(item_t<B> item, view<cell, 2> out) {
        const std::int64_t id = item.local_linear_id();
        out(0, id) = item.max_sub_group_size();
        out(1, id) = item.sub_group_size();
        out(2, id) = item.sub_group_id();
        out(3, id) = item.sub_group_local_id();
        out(4, id) = item.num_sub_groups();
      },
      5, "five results a work-item (width, members, sub-group, lane, sub-groups)",
      [](const lane_model& m) {
        return std::vector<cell>{m.width, m.members, m.id / m.width, m.lane, (m.size + m.width - 1) / m.width};
      });
}

template <class B>
void shuffles_move_whole_values(context<B>& c) {
  expect_lane_results(
      c,
      KI_LAMBDA(item_t<B> item, view<cell, 2> out) {
        const std::int64_t id = item.local_linear_id();
        const linear_map own = linear_map::of(id * 100'003);
        out(0, id) = shuffle(item, own, item.sub_group_size() - 1 - item.sub_group_local_id()).digest();
        out(1, id) = shuffle_up(item, own, 3).digest();
        out(2, id) = shuffle_down(item, own, 16).digest();
        out(3, id) = shuffle_xor(item, own, 5).digest();
        out(4, id) = sub_group_broadcast(item, static_cast<std::uint8_t>(id), item.sub_group_size() / 2);
      },
      5, "five results a work-item (reversed, up 3, down 16, xor 5, broadcast)",
      [](const lane_model& m) {
        const auto from = [&](std::int64_t lane) {
          return linear_map::of((lane >= 0 && lane < m.members ? m.first + lane : m.id) * 100'003).digest();
        };
        return std::vector<cell>{from(m.members - 1 - m.lane), from(m.lane - 3), from(m.lane + 16), from(m.lane ^ 5),
                                 m.first + m.members / 2};
      });
}

template <class B>
void votes_count_present_lanes(context<B>& c) {
  expect_lane_results(
      c,
      KI_LAMBDA(item_t<B> item, view<cell, 2> out) {
        const std::int64_t id = item.local_linear_id();
        const bool is_last = item.sub_group_local_id() == item.sub_group_size() - 1;
        out(0, id) = static_cast<cell>(ballot(item, is_last));
        out(1, id) = static_cast<cell>(ballot(item, true));
        out(2, id) = (sub_group_any(item, is_last) ? 1 : 0) + (sub_group_any(item, false) ? 10 : 0);
        out(3, id) = (sub_group_all(item, true) ? 1 : 0) + (sub_group_all(item, !is_last) ? 10 : 0);
      },
      4, "four results a work-item (the last lane's ballot, everyone's, any, all)",
      [](const lane_model& m) {
        return std::vector<cell>{static_cast<cell>(std::uint64_t{1} << (m.members - 1)),
                                 static_cast<cell>(UINT64_MAX >> (64 - m.members)), 1, 1};
      });
}

template <class B>
void sub_group_reductions_and_scans_keep_order(context<B>& c) {
  expect_lane_results(
      c,
      KI_LAMBDA(item_t<B> item, view<cell, 2> out) {
        const std::int64_t id = item.local_linear_id();
        const linear_map own = linear_map::of(id);
        out(0, id) = sub_group_reduce(item, own, compose{}).digest();
        out(1, id) = sub_group_inclusive_scan(item, own, compose{}).digest();
        out(2, id) = sub_group_exclusive_scan(item, own, linear_map::of(-7), compose{}).digest();
        out(3, id) = sub_group_reduce(item, item.sub_group_local_id(), plus{});
        out(4, id) = sub_group_reduce(item, static_cast<unsigned>(id), maximum{});
        out(5, id) = static_cast<cell>(sub_group_reduce(item, 1.0F, plus{}));
      },
      6, "six results a work-item (reduce, two scans, sum of lanes, maximum, sum of ones)",
      [](const lane_model& m) {
        return std::vector<cell>{composed(identity_map, m.first, m.first + m.members).digest(),
                                 composed(identity_map, m.first, m.id + 1).digest(),
                                 composed(linear_map::of(-7), m.first, m.id).digest(),
                                 m.members * (m.members - 1) / 2,
                                 m.first + m.members - 1,
                                 m.members};
      });
}

/// Sub-group s passes values round its lanes s times, so the first never waits at all.
struct rotate_in_sub_group {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell, 2> out) const {
    const std::int64_t id = item.local_linear_id();
    const std::int64_t next = id - item.sub_group_local_id() + (item.sub_group_local_id() + 1) % item.sub_group_size();
    out(0, id) = id;
    for (int turn = 0; turn < item.sub_group_id(); ++turn) {
      item.sub_group_barrier();
      const cell passed = out(0, next);
      item.sub_group_barrier();
      out(0, id) = passed;
    }
  }
};

template <class B>
void sub_groups_synchronise_independently(context<B>& c) {
  if (c.limits().sub_group_size == 1) throw not_exercised{"its sub-groups have one member"};
  c.needs_groups_of(c.limits().sub_group_size + 2);
  expect_lane_results(c, rotate_in_sub_group{}, 1, "the ids, rotated within each sub-group", [](const lane_model& m) {
    return std::vector<cell>{m.first + (m.lane + m.id / m.width) % m.members};
  });
}

template <class B>
void add_sub_group_rules(rule_list<B>& list) {
  KI_RULE(S1, sub_groups_are_runs_of_work_items);
  KI_RULE(S2, shuffles_move_whole_values);
  KI_RULE(S3, votes_count_present_lanes);
  KI_RULE(S4, sub_group_reductions_and_scans_keep_order);
  KI_OPTIONAL_RULE(S5, HasSubGroups, sub_groups_synchronise_independently)
}

}  // namespace ki::conformance
