#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ki/cpu.hpp>
#include <ki/ki.hpp>
#include <random>
#include <vector>

namespace {

/// Time passes only when a test says so.
struct model_clock {
  static inline std::chrono::nanoseconds elapsed{};
  static std::chrono::nanoseconds now() { return elapsed; }
};

/// Checks that each position is visited once, and returns the share that was visited in strips.
/// Whole rows take 20 times as long before `cold_end`.
double share_in_strips(std::int64_t width, std::int64_t begin, std::int64_t end, int row_cost, int strip_cost,
                       std::int64_t cold_end = 0) {
  std::vector<int> visits(end + width);
  std::int64_t in_strips = 0;
  ki::cpu::visit_rows_or_strips<model_clock>(
      width, begin, end, [&](std::int64_t column, std::int64_t wide, std::int64_t from, std::int64_t to) {
        for (std::int64_t i = from; i < to; ++i) ++visits.at(i / wide * width + column + i % wide);
        const bool is_strip = wide <= 8;
        model_clock::elapsed +=
            std::chrono::nanoseconds((to - from) * (is_strip ? strip_cost : row_cost * (from < cold_end ? 20 : 1)));
        if (is_strip) in_strips += to - from;
      });
  std::vector<int> wanted(visits.size());
  std::fill(wanted.begin() + begin, wanted.begin() + end, 1);
  EXPECT_TRUE(visits == wanted) << "rows of " << width << ", from " << begin << " to " << end;
  return static_cast<double>(in_strips) / static_cast<double>(end - begin);
}

TEST(strips, visit_each_position_once_whichever_wins) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    const auto width = static_cast<std::int64_t>(200 + random() % 900);
    const auto begin = static_cast<std::int64_t>(random() % 5000);
    share_in_strips(width, begin, begin + 1 + static_cast<std::int64_t>(random() % 150'000), 1 + round % 4 * 2, 3);
  }
}

TEST(strips, are_used_only_where_they_win) {
  EXPECT_EQ(share_in_strips(1000, 0, 500'000, 1, 0), 0);
  EXPECT_LT(share_in_strips(1000, 0, 500'000, 5, 5), 0.01);
  EXPECT_GT(share_in_strips(1000, 0, 500'000, 5, 1), 0.97);
  EXPECT_LT(share_in_strips(1000, 0, 500'000, 2, 3, 10'000), 0.15);
}

TEST(strips, keep_the_offsets_and_planes_of_a_range) {
  const ki::cpu::backend be;
  const ki::range box{ki::interval{-3, 1021}, ki::interval{5, 1029}, ki::interval{-1, 1}};
  auto counts = ki::zeros<int>(be, 1024, 1024, 2);
  ki::for_each(be, box, [](ki::point<3> at, ki::view<int, 3> v) { ++v(at[1] - 5, at[0] + 3, at[2] + 1); }, counts);
  EXPECT_TRUE(ki::to_host(be, counts) == std::vector<int>(box.size(), 1));
}

}  // namespace
