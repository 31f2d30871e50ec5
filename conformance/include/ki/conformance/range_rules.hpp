// Rules R: for_each, reductions and scans.
#pragma once

#include <cmath>
#include <cstdint>
#include <ki/conformance/kernels.hpp>
#include <vector>

namespace ki::conformance {

/// Counts each point at its place in `box`, and any other in the last element.
struct count_point {
  template <int Rank>
  KI_FUNCTION void operator()(point<Rank> at, view<cell> counts, range<Rank> box) const {
    std::int64_t place = box.size();
    if (box.contains(at)) {
      place = 0;
      for (int axis = Rank - 1; axis >= 0; --axis) place = place * box.extent(axis) + (at[axis] - box.lower()[axis]);
    }
    atomic_add(counts[place], 1);
  }
};

template <int Rank, class B>
void expect_each_point_once(context<B>& c, const range<Rank>& box) {
  c.note("for_each over " + to_string(box));
  auto counts = c.zeros(box.size() + 1);
  for_each(c.be, box, count_point{}, counts, box);
  const std::int64_t size = box.size();
  c.expect_each(
      c.read(counts), [&](std::int64_t i) { return i < size ? 1 : 0; }, "visits of each point, and then of none");
}

/// Enough points for a backend to take its path for large ranges.
template <class B>
std::int64_t many_points(const context<B>& c) {
  return c.limits().lockstep_width == 1 ? 100'003 : 6400 * c.limits().multiprocessors + 3;
}

template <class B>
void each_point_runs_once(context<B>& c) {
  expect_each_point_once(c, range{1});
  expect_each_point_once(c, range{10'007});
  expect_each_point_once(c, range{101, 37});
  expect_each_point_once(c, range{1, 1, 1009});
  expect_each_point_once(c, range{13, 7, 11, 5});
  expect_each_point_once(c, range{3, 5, 2, 7, 11});
  expect_each_point_once(c, range{2, 3, 5, 1, 7, 11});
}

template <class B>
void ranges_may_be_offset_or_empty(context<B>& c) {
  constexpr std::int64_t far = std::int64_t{1} << 40;
  expect_each_point_once(c, range{interval{-1, 2}});
  expect_each_point_once(c, range{interval{2, 5}, interval{2, 5}, interval{2, 5}});
  expect_each_point_once(c, range{interval{-far, 31 - far}, interval{far, far + 7}});
  expect_each_point_once(c, range{interval{INT64_MAX - 5, INT64_MAX}});
  expect_each_point_once(c, range{7, 5}.grow(2).face(1, side::upper));
  expect_each_point_once(c, range{4, 0, 4});
  auto counts = c.zeros(1);
  c.expect_refusal("a reversed interval", {"100", "95"},
                   [&] { for_each(c.be, interval{100, 95}, count_point{}, counts, range<1>()); });
  c.expect_refusal("too many points", {"2^63"},
                   [&] { for_each(c.be, range{far, far}, count_point{}, counts, range<2>()); });
  c.expect_all(c.read(counts), 0, "the work done by refused calls");
}

/// With a pointer among its arguments, they can no longer be proven apart.
struct add_neighbours {
  template <class... Pointer>
  KI_FUNCTION void operator()(point<3> at, view<cell, 3> out, view<const cell, 3> in, Pointer... /*unused*/) const {
    out[at] += in[at + unit<3>(0)] + 2 * in[at - unit<3>(1)] + 4 * in[at + unit<3>(2)];
  }
};

/// Over views with halos, so that their pitches and corners differ from each other's.
template <class B, class... Pointer>
void expect_neighbours(context<B>& c, const range<3>& box, Pointer... pointer) {
  c.note("a stencil over " + to_string(box));
  const range<3> whole = box.grow(1);
  auto in = c.counting(whole.size());
  auto out = c.zeros(box.size());
  for_each(c.be, box, add_neighbours{}, wrap(out.data(), box), wrap(in.data(), whole), pointer...);
  const std::int64_t row = whole.extent(0);
  const std::int64_t plane = row * whole.extent(1);
  c.expect_each(
      c.read(out),
      [&](std::int64_t i) {
        const std::int64_t rows = i / box.extent(0);
        const cell centre =
            (rows / box.extent(1) + 1) * plane + (rows % box.extent(1) + 1) * row + i % box.extent(0) + 1;
        return 7 * centre + 1 - 2 * row + 4 * plane;
      },
      "the sums of neighbours");
}

template <class B>
void large_ranges_of_any_shape_run_once(context<B>& c) {
  const std::int64_t many = many_points(c);
  expect_each_point_once(c, range{interval{-77, many}});
  expect_each_point_once(c, range{3, interval{-5, many / 3}});
  expect_each_point_once(c, range{many / 3, 3});
  expect_each_point_once(c, range{interval{-3, 98}, 67, many / 6700 + 2});
  expect_each_point_once(c, range{1001, many / 3000, 3});
  expect_each_point_once(c, range{interval{INT32_MAX - 100, std::int64_t{INT32_MAX} + 1}, many / 100});
  expect_neighbours(c, {interval{-3, 98}, interval{5, 72}, many / 6700 + 2});
  expect_neighbours(c, {1001, interval{-9, many / 3000}, 3});
  for (const std::int64_t planes : {many / 6700 + 2, many / 2500})
    expect_neighbours(c, {101, 67, planes}, static_cast<void*>(nullptr));
}

template <class B>
void arguments_may_alias(context<B>& c) {
  const std::int64_t count = many_points(c);
  auto values = c.counting(count);
  auto other = c.zeros(count);
  const auto twice = KI_LAMBDA(point<1> i, view<cell> out, view<const cell> in) {
    out[i] = in[i] + 1;
    out[i] = in[i] * 2;
  };
  const view<const cell> captured = values.view();
  for_each(c.be, count, twice, other, values);
  for_each(c.be, count, twice, values, values);
  for_each(
      c.be, count,
      KI_LAMBDA(point<1> i, view<cell> out) {
        out[i] = captured[i] + 1;
        out[i] = captured[i] * 2;
      },
      values);
  c.expect_each(c.read(other), [](cell i) { return 2 * i; }, "the result with separate buffers");
  c.expect_each(
      c.read(values), [](cell i) { return (2 * (i + 1) + 1) * 2; },
      "the result with one buffer passed twice, then also captured");
}

template <class B>
void ranges_pass_32_bits_slow(context<B>& c) {
  constexpr std::int64_t two_to_32 = std::int64_t{1} << 32;
  for (const range<3>& box : {range{two_to_32 + 5, 1, 1}, range{two_to_32, 1, 1}, range{2048, 2048, 513}}) {
    c.note("for_each and reduce over " + to_string(box));
    auto tally = c.zeros(2);
    for_each(
        c.be, box,
        KI_LAMBDA(point<3> at, view<cell> out, range<3> all) {
          const std::int64_t position = (at[2] * all.extent(1) + at[1]) * all.extent(0) + at[0];
          if (position % 65'536 == 4) atomic_add(out[0], 1);
          if (position >= all.size() - 3) atomic_ref<cell>(out[1]).fetch_max(position);
        },
        tally, box);
    c.expect_same(c.read(tally), {(box.size() + 65'531) / 65'536, box.size() - 1},
                  "a sample of the points, and the largest");
    c.expect_equal(reduce(
                       c.be, box, cell{0}, plus{}, KI_LAMBDA(point<3> at) { return at[0] >= 0 ? 1 : 0; }),
                   box.size(), "the count");
  }
}

struct located_value {
  double value;
  std::int64_t place;
};

struct lesser_located {
  KI_FUNCTION located_value operator()(const located_value& left, const located_value& right) const {
    return right.value < left.value || (right.value == left.value && right.place < left.place) ? right : left;
  }
};

template <class B>
void reductions_apply_init_once(context<B>& c) {
  const std::int64_t many = many_points(c);
  const auto values = c.counting(many, 1);
  for (const std::int64_t count : {std::int64_t{0}, std::int64_t{1}, std::int64_t{33}, std::int64_t{1024},
                                   std::int64_t{1025}, std::int64_t{4099}, many}) {
    c.note("a reduction of " + std::to_string(count) + " points");
    c.expect_equal(reduce(c.be, count, cell{1000}, plus{}, element{}, values), 1000 + count * (count + 1) / 2,
                   "the sum");
  }
  // All values are above zero, which therefore must not serve as an identity.
  const range<3> box{interval{-5, 32}, 29, interval{3, 26}};
  c.note("an arg-min over " + to_string(box));
  const located_value least = reduce(
      c.be, box, located_value{1e9, -1}, lesser_located{}, KI_LAMBDA(point<3> at) {
        const auto [i, j, k] = at;
        return located_value{static_cast<double>(1 + (i + 2) * (i + 2) + (j - 28) * (j - 28) + (k - 7) * (k - 7)),
                             (k * 100 + j) * 100 + i};
      });
  c.expect_equal(least.place, 72'798, "the place of the minimum");
  const auto with_nan = KI_LAMBDA(point<1> i, std::int64_t place) { return i == place ? NAN : static_cast<float>(i); };
  c.expect_near(reduce(c.be, 5000, -1.0F, maximum{}, with_nan, std::int64_t{-1}), 4999, 0, "the maximum");
  c.expect(std::isnan(reduce(c.be, 5000, -1.0F, maximum{}, with_nan, std::int64_t{777})), "a NaN wins the maximum");
}

struct rounding_term {
  KI_FUNCTION float operator()(point<1> i) const {
    return static_cast<float>(i * 7919 % 10'007 - 5000) * 1.1F / static_cast<float>(i % 13 + 1);
  }
};

template <class B>
void results_have_the_same_bits_every_run(context<B>& c) {
  for (const std::int64_t count : {std::int64_t{1000}, std::int64_t{100'003}}) {
    c.note("float sums of " + std::to_string(count) + " points");
    auto prefixes = allocate<float>(c.be, count);
    const float first = reduce(c.be, count, 0.0F, plus{}, rounding_term{});
    inclusive_scan(c.be, prefixes, count, 0.0F, plus{}, rounding_term{});
    const std::vector<float> first_prefixes = to_host(c.be, prefixes);
    for (int run = 0; run < 4; ++run) {
      c.expect_near(reduce(c.be, count, 0.0F, plus{}, rounding_term{}), first, 0, "a later run of the reduction");
      inclusive_scan(c.be, prefixes, count, 0.0F, plus{}, rounding_term{});
      c.expect(to_host(c.be, prefixes) == first_prefixes, "a later run of the scan gives the same bits");
    }
  }
}

template <class B>
void reduce_into_writes_one_element(context<B>& c) {
  const auto values = c.counting(10'007, 1);
  auto results = full<cell>(c.be, -1, 4);
  reduce_into(c.be, results.subview(interval{1, 2}), 10'007, cell{5}, plus{}, element{}, values);
  reduce_into(c.be, results.subview(interval{2, 3}), 0, cell{6}, plus{}, element{}, values);
  c.expect_refusal("a result of four elements", {"4"},
                   [&] { reduce_into(c.be, results, 1, cell{0}, plus{}, element{}, values); });
  c.expect_same(c.read(results), {-1, 5 + 10'007 * 5004, 6, -1}, "the results between guard cells");
}

template <class B>
void scans_match_the_model(context<B>& c) {
  for (const std::int64_t count :
       {std::int64_t{0}, std::int64_t{1}, std::int64_t{7}, std::int64_t{1792}, std::int64_t{1793}, std::int64_t{10'007},
        c.limits().lockstep_width == 1 ? std::int64_t{100'003} : std::int64_t{1'000'003}}) {
    c.note("a scan in place of " + std::to_string(count) + " points");
    auto values = to_device(c.be, sequence(count + 3, -1), interval{-1, count + 2});
    exclusive_scan(c.be, with_total(values, values.subview(interval{count, count + 1})), count, cell{9}, plus{},
                   element{}, values);
    c.expect_each(
        c.read(values), [&](cell i) { return i == 0 || i == count + 2 ? i - 1 : 9 + (i - 1) * (i - 2) / 2; },
        "a guard cell, the prefixes, the total and a guard cell");
  }
  c.note("an inclusive scan whose operation does not commute");
  const range<1> points{interval{-50, 20'011}};
  auto maps = allocate<linear_map>(c.be, points);
  inclusive_scan(
      c.be, maps, points, linear_map::of(-77), compose{}, KI_LAMBDA(point<1> i) { return linear_map::of(i); });
  std::vector<cell> found;
  std::vector<cell> wanted;
  linear_map running = linear_map::of(-77);
  for (const linear_map& map : to_host(c.be, maps)) {
    running = compose{}(running, linear_map::of(static_cast<cell>(found.size()) - 50));
    found.push_back(map.digest());
    wanted.push_back(running.digest());
  }
  c.expect_same(found, wanted, "the prefixes");
  auto short_output = c.zeros(5);
  c.expect_refusal("a scan past its output", {"[0, 6)", "[0, 5)"},
                   [&] { exclusive_scan(c.be, short_output, 6, cell{0}, plus{}, element{}, short_output); });
}

template <class B>
void reductions_are_safe_from_many_threads(context<B>& c) {
  const auto values = c.counting(5003, 1);
  std::vector<cell> wrong(8);
  trial::on_threads(8, [&](int thread) {
    const B be = thread % 2 == 0 ? c.be : new_queue(c.be);
    for (cell count = 5003 - thread; count > 1000; count -= 800) {
      if (reduce(be, count, cell{0}, plus{}, element{}, values) != count * (count + 1) / 2) ++wrong[thread];
    }
  });
  c.expect_all(wrong, 0, "the wrong sums that each thread got");
}

template <class B>
void add_range_rules(rule_list<B>& list) {
  KI_RULE(R1, each_point_runs_once);
  KI_RULE(R2, ranges_may_be_offset_or_empty);
  KI_RULE(R3, large_ranges_of_any_shape_run_once);
  KI_RULE(R4, arguments_may_alias);
  KI_RULE(R5, ranges_pass_32_bits_slow);
  KI_RULE(R6, reductions_apply_init_once);
  KI_RULE(R7, results_have_the_same_bits_every_run);
  KI_RULE(R8, reduce_into_writes_one_element);
  KI_RULE(R9, scans_match_the_model);
  KI_RULE(R10, reductions_are_safe_from_many_threads);
}

}  // namespace ki::conformance
