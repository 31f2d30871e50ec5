// The host side of ki::gpu, against the fake runtime.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <ki/ki.hpp>
#include <optional>
#include <vector>

#include "counting_new.hpp"
#include "fake_runtime.hpp"

namespace {

using ki::fake::backend;
using ki::fake::control;
using item = ki::item_t<backend>;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr auto add_one = [](item it, ki::view<int> values) {
  if (it.in_range()) ++values[it.global_id().x];
};
constexpr auto value_at = [](ki::point<1> i, ki::view<int> values) { return values[i]; };
constexpr auto increment = [](ki::point<1> i, ki::view<int> values) { ++values[i]; };

int current_device() {
  int device = -1;
  fakeGetDevice(&device);
  return device;
}

class host_logic : public testing::Test {
  void TearDown() override {
    EXPECT_EQ(control().stale_handles, 0);
    EXPECT_EQ(ki::fake::live_resources(), live_before_);
    control() = {};
    ki::fake::runtime::pool_reuses_early = true;
    fakeSetDevice(0);
  }

 protected:
  long live_before_ = ki::fake::live_resources();
};

TEST_F(host_logic, a_repeated_launch_makes_no_query_and_no_allocation) {
  const backend be;
  auto values = ki::zeros<int>(be, 100'000);
  auto total = ki::zeros<int>(be, 1);
  const auto work = [&] {
    ki::launch(be, {.ndrange = {1000, 100}}, add_one, values);
    ki::for_each(be, 100'000, increment, values);
    ki::reduce_into(be, total, 100'000, 0, ki::plus{}, value_at, values);
    ki::inclusive_scan(be, values, 100'000, 0, ki::plus{}, value_at, values);
  };
  control().discards_launches = true;
  work();
  const long queries = control().queries;
  const long calls = control().calls;
  const long allocations = heap_allocations();
  for (int i = 0; i < 100; ++i) work();
  for (int count = 1; count <= 1000; ++count) ki::launch(be, {.ndrange = count}, add_one, values);
  EXPECT_EQ(heap_allocations(), allocations);
  EXPECT_EQ(control().queries, queries);
  EXPECT_EQ(control().calls - calls, 2 * 1400) << "the current device and the launch itself";
}

TEST_F(host_logic, graphs_of_two_lengths_add_up_to_the_steps_of_a_repeat) {
  const backend be;
  for (int steps = 0; steps < 800; steps += 13) {
    auto values = ki::zeros<int>(be, 2);
    const auto first = ki::stage(1, increment, values);
    const auto second = ki::stage(ki::interval{1, 2}, increment, values);
    ki::repeat(be, ki::repeat_strategy::graph, steps, first);
    ki::repeat(be, ki::repeat_strategy::graph, steps, second, first, second);
    ASSERT_EQ(ki::to_host(be, values), std::vector<int>(2, 2 * steps));
  }
}

TEST_F(host_logic, each_kernel_device_and_local_size_gets_its_own_answer) {
  const backend large{0};
  const backend small{1};
  const auto light = [](item /*it*/, ki::view<char> /*tile*/) {};
  const auto heavy = [ballast = std::array<char, 2000>()](item /*it*/, ki::view<char> tile) { tile[0] = ballast[0]; };
  const auto size = [](const backend& be, const auto& kernel, int bytes) {
    return ki::plan(be, {.ndrange = 1 << 24}, kernel, ki::local<char>(bytes)).work_group_size.x;
  };
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(size(large, light, 0), 256);
    EXPECT_EQ(size(large, light, 60'000), 1024);
    EXPECT_EQ(size(large, heavy, 60'000), 768);
    EXPECT_EQ(size(small, light, 60'000), 256);
  }
  EXPECT_EQ(
      ki::plan(large, {.ndrange = 1 << 24, .max_work_group_size = 100}, light, ki::local<char>(0)).work_group_size.x,
      64);
  EXPECT_EQ(size(large, ki::with<ki::attributes{.max_work_group_size = 256}>(light), 60'000), 256);
}

TEST_F(host_logic, no_dispatch_reaches_2_to_the_32_on_an_axis) {
  const backend be;
  const auto nothing = [](item /*it*/) {};
  control().discards_launches = true;
  ki::plan(be, {}, nothing);
  const long calls = control().calls;
  ki::launch(be, {.ndrange = 4'294'966'785, .work_group_size = 512}, nothing);
  EXPECT_EQ(control().calls - calls, 2 * 2) << "two dispatches";
}

TEST_F(host_logic, a_handle_stays_on_its_device_and_leaves_the_current_one) {
  const backend second{1};
  EXPECT_EQ(current_device(), 0);
  auto values = ki::ones<int>(second, 1000);
  ki::capture(second, [&] { ki::launch(second, {.ndrange = 1000}, add_one, values); }).replay();
  EXPECT_EQ(ki::reduce(second, 1000, 0, ki::plus{}, value_at, values), 2000);
  EXPECT_EQ(current_device(), 0);
  EXPECT_THAT([&] { ki::to_host(backend{0}, values); },
              ThrowsMessage<ki::invalid_launch>(AllOf(HasSubstr("fake device 1"), HasSubstr("fake device 0"))));
  fakeSetDevice(1);
  EXPECT_EQ(backend().device().id.index, 1);
}

TEST_F(host_logic, a_missing_device_is_named) {
  EXPECT_THAT([] { backend{2}; }, ThrowsMessage<ki::backend_error>(HasSubstr("no fake device 2: this machine has 2")));
  control().devices = 0;
  EXPECT_FALSE(backend::available());
  EXPECT_THAT([] { backend{}; }, ThrowsMessage<ki::backend_error>(HasSubstr("no device is detected")));
  control().devices = 2;
}

TEST_F(host_logic, errors_belong_to_the_call_that_made_them) {
  const backend be;
  auto values = ki::zeros<int>(be, 1);
  ASSERT_NE(fakeSetDevice(99), fakeSuccess);
  ki::launch(be, {}, add_one, values);
  EXPECT_EQ(fakeGetLastError(), fakeErrorInvalidValue) << "someone else's error is left for them";

  control().has_no_binary = true;
  try {
    ki::launch(be, {}, add_one, values);
    ADD_FAILURE() << "no error";
  } catch (const ki::backend_error& error) {
    EXPECT_EQ(error.code(), fakeErrorNoBinaryForGpu);
    EXPECT_STREQ(error.call(), "fakeLaunchKernel");
  }
  EXPECT_EQ(fakeGetLastError(), fakeSuccess);
  EXPECT_EQ(ki::to_host(be, values)[0], 1);
}

TEST_F(host_logic, a_fault_ends_the_wait_for_a_reduction) {
  const backend be;
  const auto faults = [](ki::point<1> i) {
    KI_ASSERT(i < 0);
    return 1;
  };
  EXPECT_THROW(ki::reduce(be, 10, 0, ki::plus{}, faults), ki::backend_error);
}

TEST_F(host_logic, the_pool_gives_memory_back_before_it_reports_none_left) {
  control().memory_bytes = 1000;
  const backend be;
  for (int i = 0; i < 3; ++i) EXPECT_EQ(ki::allocate<char>(be, 900).size(), 900);
  const auto held = ki::allocate<char>(be, 900);
  EXPECT_THAT([&] { ki::allocate<char>(be, 900); },
              ThrowsMessage<ki::backend_error>(AllOf(HasSubstr("900 bytes"), HasSubstr("out of memory"))));
}

TEST_F(host_logic, memory_from_one_queue_is_valid_on_a_later_one) {
  const backend first;
  auto values = ki::allocate<int>(first, 100);
  const backend second;
  ki::fill(second, values, 3);
  ki::synchronize(second);
  EXPECT_EQ(ki::to_host(first, values), std::vector<int>(100, 3));
}

TEST_F(host_logic, a_free_waits_for_every_queue_and_is_put_off_only_where_the_pool_would_not) {
  for (const bool reuses_early : {false, true}) {
    ki::fake::runtime::pool_reuses_early = reuses_early;
    const backend first;
    const backend second;
    auto result = ki::allocate<int>(first, 100);
    const long live = ki::fake::live_resources();
    ki::copy(second, result, ki::full<int>(second, 7, 100));
    EXPECT_EQ(ki::fake::live_resources() - live, reuses_early ? 1 : 0);
    EXPECT_EQ(ki::to_host(second, result), std::vector<int>(100, 7));
  }
}

TEST_F(host_logic, a_borrowed_stream_may_go_before_its_handle_and_buffers) {
  const backend own;
  auto result = ki::allocate<int>(own, 100);
  fakeStream_t stream = nullptr;
  fakeStreamCreateWithPriority(&stream, 0, 0);
  {
    const backend borrowed = backend::borrow(stream);
    EXPECT_EQ(borrowed.native(), stream);
    const auto source = ki::full<int>(borrowed, 7, 100);
    ki::copy(borrowed, result, source);
    fakeStreamDestroy(stream);
  }
  EXPECT_FALSE(ki::allocate<int>(own, 1).empty()) << "it carries out the postponed free";
  EXPECT_EQ(ki::to_host(own, result), std::vector<int>(100, 7));
}

TEST_F(host_logic, shutdown_is_clean_while_the_runtime_unloads) {
  {
    const backend be;
    const auto device = ki::zeros<int>(be, 10);
    const auto pinned = ki::allocate<int>(be, ki::memory_kind::pinned, 10);
    const auto graph = ki::capture(be, [] {});
    control().unloading = true;
  }
  control().unloading = false;
  ++live_before_;  // The one free that could not be made.
}

TEST_F(host_logic, an_update_is_in_place_unless_the_shape_changes) {
  const backend be;
  auto values = ki::zeros<int>(be, 10);
  auto graph = ki::capture(be, [&] { ki::fill(be, values, 1); });
  graph.update([&] { ki::fill(be, values, 2); });
  EXPECT_EQ(control().instantiations, 1);
  graph.update([] {});
  EXPECT_EQ(control().instantiations, 2);
}

TEST_F(host_logic, an_update_that_fails_half_way_leaves_the_old_work) {
  const backend be;
  auto values = ki::zeros<int>(be, 10);
  const auto fills = [&](int value, int count) {
    return [&, value, count] {
      for (int i = 0; i < count; ++i) ki::fill(be, values.subview(ki::interval{i, i + 1}), value);
    };
  };
  int failures = 0;
  for (long call = 0; control().calls_until_failure < 0; ++call) {
    auto graph = ki::capture(be, fills(1, 2));
    control().calls_until_failure = call;
    int wanted = 2;
    try {
      graph.update(fills(2, 3));
    } catch (const ki::backend_error&) {
      wanted = 1;
      ++failures;
    }
    if (control().calls_until_failure >= 0) break;
    graph.replay();
    EXPECT_EQ(ki::to_host(be, values.subview(2)), std::vector<int>(2, wanted)) << "call " << call;
  }
  control().calls_until_failure = -1;
  EXPECT_GT(failures, 5);
}

TEST_F(host_logic, a_mailbox_survives_its_epoch_wrapping_round) {
  const backend be;
  auto values = ki::ones<int>(be, 5000);
  EXPECT_EQ(ki::reduce(be, 5000, 0, ki::plus{}, value_at, values), 5000);
  ki::fill(be, be.workspace().mailbox.subview(1), std::uint64_t{UINT32_MAX - 2} << 32);
  for (int count = 4000; count < 4006; ++count)
    EXPECT_EQ(ki::reduce(be, count, 0, ki::plus{}, value_at, values), count);
}

/// Every kind of call that the backend makes.
int use_everything(const backend& be) {
  const backend other = ki::new_queue(be, ki::priority::high);
  auto values = ki::to_device(be, std::vector<int>(2000, 1));
  auto pinned = ki::allocate<int>(be, ki::memory_kind::pinned, 2000);
  std::array<int, 4> own{};
  const auto registered = ki::pin(be, std::span(own));
  auto graph = ki::capture(be, [&] { ki::launch(be, {.ndrange = 2000}, add_one, values); });
  graph.update([&] { ki::for_each(be, 2000, increment, values); });
  graph.replay();
  // Few points, since each work-item of a resident kernel takes a fiber.
  ki::repeat(be, ki::repeat_strategy::resident, 2, ki::stage(50, increment, values));
  const auto done = ki::record_event(be);
  ki::wait_for(other, done);
  ki::copy(other, pinned, values);
  ki::record_event(other).since(done);
  return ki::reduce(be, 2000, 0, ki::plus{}, value_at, pinned);
}

TEST_F(host_logic, a_failure_at_any_call_leaks_nothing_and_leaves_the_backend_usable) {
  int reported = 0;
  for (long call = 0; control().calls_until_failure < 0; ++call) {
    SCOPED_TRACE("call " + std::to_string(call));
    control().calls_until_failure = call;
    {
      std::optional<backend> be;
      try {
        EXPECT_EQ(use_everything(be.emplace()), 4100);
      } catch (const ki::backend_error&) {
        ++reported;
        EXPECT_EQ(use_everything(be ? *be : backend()), 4100);
      }
    }
    ASSERT_EQ(ki::fake::live_resources(), live_before_);
  }
  EXPECT_GT(reported, 50);
}

}  // namespace
