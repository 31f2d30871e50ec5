#include <gtest/gtest.h>

#include <array>
#include <ki/ki.hpp>
#include <numeric>
#include <sstream>

namespace {

using ki::interval;
using ki::point;
using ki::range;

static_assert(std::is_trivially_copyable_v<ki::view<float, 3>>);
static_assert(std::is_convertible_v<ki::view<float, 2>, ki::view<const float, 2>>);
static_assert(!std::is_convertible_v<ki::view<const float, 2>, ki::view<float, 2>>);
static_assert(std::is_nothrow_move_constructible_v<ki::buffer<int>> && !std::is_copy_constructible_v<ki::buffer<int>>);
static_assert(!ki::KernelInterface<int>);

template <class Range>
concept TakesBareBraces = requires { Range({1, 9}, {1, 9}); };
static_assert(!TakesBareBraces<range<2>>, "they could mean two corners or two intervals");

TEST(range, has_helpers_for_boundaries) {
  const range box{interval{1, 5}, 3};
  EXPECT_EQ(box.size(), 12);
  EXPECT_EQ(box.grow(1), (range{interval{0, 6}, interval{-1, 4}}));
  EXPECT_EQ(box.face(0, ki::side::lower), (range{interval{1, 2}, 3}));
  EXPECT_EQ(box.face(1, ki::side::upper), (range{interval{1, 5}, interval{2, 3}}));
  EXPECT_EQ((range{0, 3}.face(0, ki::side::upper).size()), 0);
  const auto [i, j] = point{2, 2} + 3 * ki::unit<2>(1) - ki::unit<2>(0);
  EXPECT_EQ(i, 1);
  EXPECT_EQ(j, 5);
}

TEST(view, a_subview_keeps_its_parents_indices) {
  std::array<int, 20> memory{};
  std::iota(memory.begin(), memory.end(), 0);
  const auto whole = ki::wrap(memory.data(), interval{-1, 4}, 4);
  const auto part = whole.subview({interval{1, 3}, interval{2, 4}});
  EXPECT_EQ(whole(-1, 0), 0);
  EXPECT_EQ(part(1, 2), 12);
  EXPECT_EQ(part.data(), &memory[12]);
  EXPECT_EQ(part.extent(0), 2);
  EXPECT_EQ(part.pitch(1), 5);
  EXPECT_FALSE(part.is_contiguous());
  EXPECT_THROW(part.span(), ki::invalid_launch);
  EXPECT_EQ(whole.subview(whole.range().face(1, ki::side::upper)).span().front(), 15);
  EXPECT_EQ(ki::wrap(std::span(memory))[7], 7);
}

TEST(printing, sizes_ranges_and_geometries_print) {
  std::ostringstream text;
  text << ki::geometry{{100, 1, 1}, {4, 1, 1}, {32, 1, 1}} << "; " << range{interval{-1, 2}, 3} << "; " << point{1, 2}
       << "; " << point{7} << "; " << ki::launch_options{.ndrange = {5, 6}, .max_work_group_size = 64};
  EXPECT_EQ(text.str(),
            "ndrange (100, 1, 1) as (4, 1, 1) groups of (32, 1, 1); [-1, 2) x [0, 3); (1, 2); (7); "
            "{.ndrange = (5, 6, 1), .max_work_group_size = 64}");
}

}  // namespace
