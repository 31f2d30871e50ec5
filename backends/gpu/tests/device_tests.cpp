// What only a real GPU runtime can show, beyond the conformance suite.
#include <cstdlib>
#include <vector>

#include "counting_new.hpp"
#include "device_test.hpp"
#include "stir.hpp"

namespace {

class device : public device_test {};

struct add_one {
  KI_FUNCTION void operator()(item it, ki::view<int> values) const {
    if (it.in_range()) ++values[it.global_id().x];
  }
};

long allocations_in_repeated_calls(const backend& be) {
  auto values = ki::zeros<int>(be, 1 << 20);
  const int one = 1;
  const auto kernel = KI_LAMBDA(item it, ki::view<int> out) { out[it.global_id().x] += one; };
  const auto value = KI_LAMBDA(ki::point<1> i, ki::view<int> in) { return in[i]; };
  long before = 0;
  for (int round = 0; round < 100; ++round) {
    if (round == 1) before = heap_allocations();
    ki::launch(be, {.ndrange = 1 << 20}, kernel, values);
    ki::for_each(be, 1 << 20, value, values);
    EXPECT_EQ(ki::reduce(be, 1 << 20, 0, ki::plus{}, value, values), (round + 1) << 20);
  }
  return heap_allocations() - before;
}

TEST_F(device, repeated_calls_allocate_nothing) { EXPECT_EQ(allocations_in_repeated_calls(be()), 0); }

TEST_F(device, someone_elses_error_does_not_fail_a_launch) {
  auto values = ki::zeros<int>(be(), 1);
  ASSERT_NE(RAW(SetDevice)(9999), RAW(Success));
  ki::launch(be(), {}, add_one{}, values);
  EXPECT_EQ(ki::to_host(be(), values)[0], 1);
  static_cast<void>(RAW(GetLastError)());
  ki::launch(be(), {.ndrange = {1, 0}}, add_one{}, values);
  EXPECT_TRUE(throws<ki::backend_error>("device 9999", [] { backend{9999}; }));
  EXPECT_EQ(RAW(GetLastError)(), RAW(Success));
}

TEST_F(device, a_borrowed_stream_may_go_first) {
  auto result = ki::zeros<int>(be(), 1000);
  ki::synchronize(be());
  RAW(Stream_t) stream{};
  ASSERT_EQ(RAW(StreamCreate)(&stream), RAW(Success));
  {
    const backend borrowed = backend::borrow(stream);
    const auto source = ki::full<int>(borrowed, 7, 1000);
    ki::copy(borrowed, result, source);
    ASSERT_EQ(RAW(StreamDestroy)(stream), RAW(Success));
  }
  ASSERT_EQ(RAW(DeviceSynchronize)(), RAW(Success));
  EXPECT_EQ(ki::to_host(be(), result), std::vector<int>(1000, 7));
}

TEST_F(device, an_update_may_move_a_copy_to_another_kind_of_memory) {
  const auto source = ki::full<int>(be(), 7, 1000);
  ki::buffer<int> targets[] = {ki::allocate<int>(be(), 1000), ki::allocate<int>(be(), ki::memory_kind::pinned, 1000),
                               ki::allocate<int>(be(), ki::memory_kind::unified, 1000), ki::allocate<int>(be(), 1000)};
  auto graph = ki::capture(be(), [] {});
  for (auto& target : targets) {
    ki::fill(be(), target, 0);
    graph.update([&] { ki::copy(be(), target, source); });
    graph.replay();
  }
  for (const auto& target : targets) EXPECT_EQ(ki::to_host(be(), target), std::vector<int>(1000, 7));
}

struct short_of_registers {
  KI_FUNCTION void operator()(item it, ki::view<unsigned> out, int rounds) const {
    const unsigned sum = stir(out[0], rounds);
    if (it.in_range()) out[1 + it.global_id().x] = sum;
  }
};

TEST_F(device, a_kernel_short_of_registers_runs_within_its_limit) {
  auto out = ki::zeros<unsigned>(be(), 1'000'001);
  const std::int64_t limit = ki::limits(be(), short_of_registers{}, out, 0).max_work_group_size;
  EXPECT_LE(ki::launch(be(), {.ndrange = 1'000'000, .max_work_group_size = 896}, short_of_registers{}, out, 0)
                .work_group_size.x,
            limit);
  EXPECT_EQ(ki::to_host(be(), out).back(), 4950);
  EXPECT_TRUE(throws<ki::invalid_launch>(
      std::to_string(limit), [&] { ki::launch(be(), {.work_group_size = limit + 1}, short_of_registers{}, out, 0); }));
  ki::launch(be(), {.work_group_size = 1024},
             ki::with<ki::attributes{.max_work_group_size = 1024}>(short_of_registers{}), out, 0);
  ki::synchronize(be());
}

struct print_id {
  KI_FUNCTION void operator()(item it) const { KI_PRINTF("item %d\n", it.global_id<int>().x); }
};

TEST_F(device, a_kernel_prints) {
  testing::internal::CaptureStdout();
  ki::launch(be(), {}, print_id{});
  ki::synchronize(be());
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "item 0\n");
}

struct failing_term {
  KI_FUNCTION int operator()(ki::point<1> i) const {
    KI_ASSERT(i != 77'777);
    return 1;
  }
};

// In a process of its own, since the device is unusable afterwards. AMD's runtime aborts instead.
TEST_F(device, a_failed_assertion_ends_a_reduction_with_an_error) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto reduce_and_exit = [&] {
    std::exit(
        throws<ki::backend_error>("failed", [&] { ki::reduce(be(), 100'000, 0, ki::plus{}, failing_term{}); }) ? 3 : 0);
  };
#ifdef __HIP__
  EXPECT_DEATH(reduce_and_exit(), "");
#else
  EXPECT_EXIT(reduce_and_exit(), testing::ExitedWithCode(3), "");
#endif
}

}  // namespace
