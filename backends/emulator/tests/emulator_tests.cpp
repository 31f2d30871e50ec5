#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <ki/cpu.hpp>
#include <ki/emulator.hpp>
#include <ki/ki.hpp>
#include <vector>

namespace {

using ki::emulator::backend;
using ki::emulator::h100;
using ki::emulator::mi300x;
using item = ki::item_t<backend>;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr auto nothing = [](item /*it*/) {};

std::vector<int> running_order(ki::emulator::schedule how) {
  const backend be{h100, how};
  auto order = ki::zeros<int>(be, 13);
  ki::launch(
      be, {.num_groups = 3, .work_group_size = 4},
      [](item it, ki::view<int> out) { out[1 + out[0]++] = it.global_id<int>().x; }, order);
  return ki::to_host(be, order.subview(ki::interval{1, 13}));
}

TEST(schedule, is_forward_reverse_or_shuffled_by_the_seed) {
  using enum ki::emulator::order;
  const std::vector<int> ascending{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  EXPECT_EQ(running_order({forward}), ascending);
  EXPECT_EQ(running_order({reverse}), std::vector<int>(ascending.rbegin(), ascending.rend()));
  EXPECT_THAT(running_order({shuffled, 1}), testing::UnorderedElementsAreArray(ascending));
  EXPECT_NE(running_order({shuffled, 1}), ascending);
  EXPECT_EQ(running_order({shuffled, 1}), running_order({shuffled, 1}));
  EXPECT_NE(running_order({shuffled, 1}), running_order({shuffled, 2}));
}

TEST(checks, a_missing_wait_shows_poison) {
  const backend be;
  auto pinned = ki::allocate<float>(be, ki::memory_kind::pinned, 1);
  ki::fill(be, pinned, 1.F);
  EXPECT_TRUE(std::isnan(*pinned.data()));
  ki::synchronize(be);
  EXPECT_EQ(*pinned.data(), 1.F);
}

TEST(checks, a_missing_barrier_shows_poison) {
  const backend be;
  auto out = ki::zeros<int>(be, 128);
  ki::launch(
      be, {.num_groups = 2, .work_group_size = 64},
      [](item it, ki::view<int> result, ki::view<int> tile) {
        tile[it.local_id().x] = 1;
        result[it.global_id().x] = tile[63 - it.local_id().x];
      },
      out, ki::local_per_item<int>());
  EXPECT_EQ(std::ranges::count(ki::to_host(be, out), -1), 64);
}

TEST(checks, an_access_out_of_bounds_names_the_work_item) {
  const backend be;
  auto grid = ki::zeros<int>(be, 10, 3);
  const auto wait = [&] { ki::synchronize(be); };
  ki::launch(
      be, {.ndrange = {11, 1}, .work_group_size = 4},
      [](item it, ki::view<int, 2> v) {
        if (it.in_range()) v(it.global_id().x, 1) = 1;
      },
      grid);
  EXPECT_THAT(wait, ThrowsMessage<ki::backend_error>(AllOf(HasSubstr("index (10, 1)"), HasSubstr("[0, 10) x [0, 3)"),
                                                           HasSubstr("work-item (2, 0, 0) of group (2, 0, 0)"))));
  ki::for_each(be, 1, [captured = grid.view()](ki::point<1> /*i*/) { captured(-1, 0) = 1; });
  EXPECT_THAT(wait, ThrowsMessage<ki::backend_error>(HasSubstr("index (-1, 0)")));
  ki::launch(be, {}, [](item /*it*/, ki::view<int> tile) { tile[4] = 1; }, ki::local<int>(4));
  EXPECT_THAT(wait, ThrowsMessage<ki::backend_error>(HasSubstr("index (4)")));
  EXPECT_NO_THROW(wait());
}

TEST(checks, a_divergent_barrier_names_the_work_item) {
  const backend be;
  ki::launch(be, {.num_groups = 2, .work_group_size = 256}, [](item it) {
    if (it.global_id().x != 256 + 200) it.barrier();
  });
  EXPECT_THAT([&] { ki::synchronize(be); },
              ThrowsMessage<ki::backend_error>(
                  AllOf(HasSubstr("255 of the 256"), HasSubstr("work-item (200, 0, 0) of group (1, 0, 0)"))));
}

TEST(limits, a_dispatch_that_the_device_would_reject_is_rejected) {
  const auto raw = [](const ki::cpu::raw_item& /*it*/) {};
  EXPECT_THROW(backend{h100}.dispatch({{1, 65'536, 1}, {1, 1, 1}}, raw), ki::backend_error);
  EXPECT_THROW(backend{h100}.dispatch({{1, 1, 1}, {1, 1, 65}}, raw), ki::backend_error);
  EXPECT_THROW(backend{h100}.dispatch({{0, 1, 1}, {1, 1, 1}}, raw), ki::backend_error);
  EXPECT_THROW(backend{mi300x}.dispatch({{1 << 23, 1, 1}, {512, 1, 1}}, raw), ki::backend_error);
  EXPECT_THROW(backend{mi300x}.dispatch({{1, 1, 1}, {1, 1, 1}, 100'000}, raw), ki::backend_error);
}

TEST(profiles, a_kernel_short_of_registers_gets_smaller_groups) {
  ki::emulator::profile tight = h100;
  tight.registers_per_item = 84;
  const backend be{tight};
  EXPECT_EQ(ki::limits(be, nothing).max_work_group_size, 768);
  EXPECT_LE(ki::plan(be, {.ndrange = 1 << 24, .max_work_group_size = 896}, nothing).work_group_size.x, 768);
  EXPECT_THAT([&] { ki::launch(be, {.work_group_size = 1024}, nothing); },
              ThrowsMessage<ki::invalid_launch>(AllOf(HasSubstr("1024"), HasSubstr("768"), HasSubstr("registers"))));
  EXPECT_NO_THROW(ki::launch(backend{h100}, {.work_group_size = 1024}, nothing));
}

TEST(profiles, each_is_a_device_of_its_own) {
  const auto memory = ki::ones<int>(backend{h100}, 3);
  EXPECT_EQ(ki::to_host(backend{h100}, memory), std::vector<int>(3, 1));
  EXPECT_THAT([&] { ki::to_host(backend{mi300x}, memory); },
              ThrowsMessage<ki::invalid_launch>(HasSubstr("emulator device")));
  EXPECT_THAT([&] { ki::to_host(ki::cpu::backend{}, memory); },
              ThrowsMessage<ki::invalid_launch>(HasSubstr("cpu device 0")));
}

TEST(profiles, a_senseless_one_is_refused) {
  ki::emulator::profile odd = h100;
  odd.limits.sub_group_size = 48;
  EXPECT_THROW(backend{odd}, ki::invalid_launch);
  odd = h100;
  odd.limits.max_work_group_size = 2048;
  EXPECT_THROW(backend{odd}, ki::invalid_launch);
}

}  // namespace
