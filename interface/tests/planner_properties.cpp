// Seeded properties of the pure functions behind a launch.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdint>
#include <ki/detail/divider.hpp>
#include <ki/detail/plan_cache.hpp>
#include <ki/detail/planner.hpp>
#include <ki/detail/tiling.hpp>
#include <ki/local.hpp>
#include <vector>

namespace {

using namespace ki;
using namespace ki::detail;
using wide = compiler::uint128;

template <class Property>
void expect_property(int cases, const Property& property) {
  rc::detail::TestParams parameters;
  parameters.seed = 20'270'104;
  parameters.maxSuccess = cases;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  if (result.template is<rc::detail::SuccessResult>()) return;
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  ADD_FAILURE() << message.str();
}

std::int64_t between(std::int64_t lowest, std::int64_t highest) {
  return lowest + *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(-1, highest - lowest)) + 1;
}

/// Every magnitude up to 2^bits is as likely as any other.
std::int64_t any_magnitude(int bits) {
  return between(1, static_cast<std::int64_t>((std::uint64_t{2} << between(0, bits - 1)) - 1));
}

device_limits any_device() {
  return {.max_work_group_size = any_magnitude(11),
          .max_work_group_extent = {any_magnitude(11), any_magnitude(11), any_magnitude(8)},
          .max_num_groups = {any_magnitude(31), any_magnitude(17), any_magnitude(17)},
          .max_items_per_axis = 2048 + any_magnitude(40),
          .max_local_bytes = static_cast<std::size_t>(between(4096, 100'000)),
          .multiprocessors = any_magnitude(9),
          .lockstep_width = std::int64_t{1} << between(0, 6)};
}

TEST(planner, covers_the_range_and_keeps_every_limit) {
  expect_property(5000, [] {
    const device_limits device = any_device();
    const launch_facts facts{device,
                             {any_magnitude(11), device.max_local_bytes},
                             {},
                             {static_cast<std::size_t>(between(0, 2048)), static_cast<std::size_t>(between(0, 300))}};
    const index3 ndrange{any_magnitude(20), any_magnitude(20), any_magnitude(18)};
    const std::int64_t cap = any_magnitude(12);
    const std::int64_t advised = between(1, group_budget(cap, facts));
    const geometry chosen = plan_geometry({.ndrange = ndrange, .max_work_group_size = cap}, facts, advised);
    const index3& size = chosen.work_group_size;
    RC_ASSERT(size.count() <=
              least(least(cap, advised), least(device.max_work_group_size, facts.kernel.max_work_group_size)));
    RC_ASSERT(chosen.local_bytes <= device.max_local_bytes);
    for (int axis = 0; axis < 3; ++axis) {
      RC_ASSERT(size[axis] >= 1 && size[axis] <= device.max_work_group_extent[axis]);
      RC_ASSERT(chosen.num_groups[axis] * size[axis] >= ndrange[axis]);
      RC_ASSERT((chosen.num_groups[axis] - 1) * size[axis] < ndrange[axis]);
    }
  });
}

TEST(planner, refuses_what_would_overflow_and_nothing_else) {
  expect_property(5000, [] {
    const device_limits device{};
    const launch_facts facts{device, {1024, 0}};
    const index3 ndrange{any_magnitude(63), any_magnitude(between(0, 1) == 0 ? 2 : 63), any_magnitude(3)};
    const index3 size{any_magnitude(4), any_magnitude(3), any_magnitude(3)};
    wide padded = 1;
    for (int axis = 0; axis < 3; ++axis) {
      padded = least(padded, wide{1} << 63) *
               ((static_cast<wide>(ndrange[axis]) + size[axis] - 1) / size[axis] * size[axis]);
    }
    const auto planned = [&](const launch_options& options) {
      try {
        validate_options(options);
        return plan_geometry(options, facts, 256).num_groups.count() > 0;
      } catch (const invalid_launch&) {
        return false;
      }
    };
    const bool fits = padded <= INT64_MAX;
    RC_ASSERT(planned({.ndrange = ndrange, .work_group_size = size}) == fits);
    const bool has_room = padded <= INT64_MAX / 2;
    RC_ASSERT(planned({.ndrange = ndrange}) || !has_room);
  });
}

TEST(planner, wastes_little_on_a_gpu) {
  expect_property(5000, [] {
    const bool is_amd = between(0, 1) == 0;
    const device_limits device{.max_work_group_extent = {1024, 1024, is_amd ? 1024 : 64},
                               .multiprocessors = between(1, 320),
                               .lockstep_width = is_amd ? 64 : 32};
    index3 ndrange{any_magnitude(9), any_magnitude(9), any_magnitude(9)};
    for (std::int64_t& grown = ndrange[static_cast<int>(between(0, 2))]; ndrange.count() < 10'000;)
      grown += grown / 7 + 1;
    const geometry chosen = plan_geometry({.ndrange = ndrange}, {device, {1024, 0}}, favoured_group_size);
    RC_ASSERT(chosen.work_group_size.count() >= 32);
    RC_ASSERT(chosen.num_groups.count() * chosen.work_group_size.count() * 100 <= ndrange.count() * 115);
  });
}

TEST(planner, does_not_pad_a_range_below_one_wave) {
  const device_limits device{.multiprocessors = 304, .lockstep_width = 64};
  for (const index3& ndrange : {index3{1, 1, 1}, index3{7, 1, 1}, index3{3, 2, 2}}) {
    EXPECT_EQ(plan_geometry({.ndrange = ndrange}, {device, {1024, 0}}, favoured_group_size).work_group_size, ndrange);
  }
}

TEST(planner, follows_occupancy_to_sizes_that_are_no_power_of_two) {
  EXPECT_EQ(advise_group_size(1024, 32, [](std::int64_t size) { return least<std::int64_t>(2048 / size, 32); }), 256);
  EXPECT_EQ(advise_group_size(1024, 32, [](std::int64_t size) { return size <= 672 ? 1 : 0; }), 672);
  EXPECT_EQ(advise_group_size(100, 64, [](std::int64_t /*size*/) { return 16; }), 64);
}

TEST(split, covers_each_group_once_within_the_capacity) {
  expect_property(2000, [] {
    const index3 groups{between(0, 12), between(0, 12), between(0, 12)};
    const index3 capacity{between(1, 13), between(1, 13), between(1, 13)};
    std::vector<int> visits(groups.count());
    split_grid(groups, capacity, [&](index3 first, index3 piece) {
      RC_ASSERT(piece.count() > 0 && piece.x <= capacity.x && piece.y <= capacity.y && piece.z <= capacity.z);
      for (std::int64_t i = 0; i < piece.count(); ++i) {
        ++visits.at(((first.z + i / piece.x / piece.y) * groups.y + first.y + i / piece.x % piece.y) * groups.x +
                    first.x + i % piece.x);
      }
    });
    RC_ASSERT(visits == std::vector<int>(visits.size(), 1));
  });
}

template <class U>
void check_division() {
  constexpr int bits = 8 * sizeof(U) - 1;
  const auto divisor = static_cast<U>(any_magnitude(bits));
  const U top = std::numeric_limits<U>::max() / 2;
  for (const U value : {static_cast<U>(any_magnitude(bits)), top, top / divisor * divisor - 1, U{0}}) {
    U quotient = value;
    const U remainder = divider<U>(divisor).take_digit(quotient);
    RC_ASSERT(quotient == value / divisor && remainder == value % divisor);
  }
}

TEST(divider, is_exact) {
  expect_property(5000, [] {
    check_division<std::uint32_t>();
    check_division<std::uint64_t>();
  });
}

TEST(tiling, gives_each_point_to_one_work_item) {
  expect_property(1500, [] {
    const range box{any_magnitude(9), any_magnitude(6), any_magnitude(5)};
    const std::int64_t group = std::int64_t{1} << between(0, 8);
    const tiling<3> tiles(box, choose_tiles(box, group, 1 << between(0, 3)));
    std::vector<int> visits(box.size());
    for (std::uint32_t item = 0; item < round_up(tiles.items(), group); ++item) {
      for (int step = 0; step < tiles.points(); ++step) {
        const auto at = tiles.moved(tiles.first(item), step);
        if (tiles.contains(at)) ++visits[(at.of[2] * box.extent(1) + at.of[1]) * box.extent(0) + at.of[0]];
      }
    }
    RC_ASSERT(std::ranges::count(visits, 1) == box.size());
  });
}

TEST(tiling, keeps_a_few_outer_layers_together) {
  EXPECT_EQ(choose_tiles(range{3000, 2000, 3}, 256, 8).tile, (point{3000, 1, 3}));
  EXPECT_EQ(choose_tiles(range{3000, 2000, 3, 2}, 256, 8).tile, (point{3000, 1, 3, 2}));
}

TEST(tiling, cuts_huge_ranges_into_pieces_that_add_up) {
  expect_property(500, [] {
    const std::int64_t x = any_magnitude(34);
    const range box{interval{-5, x - 5}, any_magnitude(x > 4096 ? 2 : 20), any_magnitude(4)};
    std::int64_t points = 0;
    for_each_piece(box, [&](const range<3>& piece) {
      RC_ASSERT(piece.size() > 0 && piece.size() <= max_tiled_points);
      RC_ASSERT(box.contains(piece.lower()) && box.contains(piece.upper() - point{1, 1, 1}));
      points += piece.size();
    });
    RC_ASSERT(points == box.size());
  });
}

TEST(local_memory, the_request_bounds_the_layout) {
  expect_property(2000, [] {
    const std::int64_t items = any_magnitude(10);
    const auto check = [&](const auto&... arguments) {
      local_cursor cursor(items);
      std::size_t offset = 0;
      (cursor.place<false>(arguments, offset), ...);
      (cursor.place<true>(arguments, offset), ...);
      RC_ASSERT(cursor.used() <= request_local(arguments...).bytes(items));
    };
    check(local_per_item<char>(), local<char>(between(0, 99)), local_per_item<double>(), local<float>(between(0, 9)));
    check(local<char>(between(0, 99)), local_per_item<float>(), local_per_item<float>(), local_per_item<long double>());
    check(local<char>(between(0, 99)), local_per_item<std::array<char, 8>>(), local_per_item<double>());
  });
}

}  // namespace
