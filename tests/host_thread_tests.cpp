// Many host threads on shared backends, from a cold start. Meant for ThreadSanitizer.
#include <gtest/gtest.h>

#include <ki/conformance/harness.hpp>
#include <ki/cpu.hpp>
#include <ki/emulator.hpp>

#include "fake_runtime.hpp"

namespace {

using ki::conformance::trial;

template <class B>
class host_threads : public testing::Test {};
using backends = testing::Types<ki::cpu::backend, ki::emulator::backend, ki::fake::backend>;
TYPED_TEST_SUITE(host_threads, backends, );

/// Not atomic, since the kernels of one queue never overlap.
constexpr auto increment = [](ki::item_t<ki::cpu::backend> item, ki::view<int> count) {
  if (item.in_range()) ++count[0];
};

TYPED_TEST(host_threads, launch_on_one_queue) {
  const TypeParam be;
  auto count = ki::zeros<int>(be, 1);
  trial::on_threads(64, [&](int /*thread*/) {
    for (int i = 0; i < 1000; ++i) ki::launch(be, {.ndrange = 1}, increment, count);
  });
  EXPECT_EQ(ki::to_host(be, count)[0], 64'000);
}

TYPED_TEST(host_threads, allocate_capture_and_reduce_on_several_queues) {
  const TypeParam shared;
  trial::on_threads(8, [&](int thread) {
    for (int round = 0; round < 5; ++round) {
      const TypeParam be = (thread + round) % 2 == 0 ? shared : TypeParam();
      auto values = ki::ones<int>(be, 1100);
      ki::capture(be, [&] { ki::launch(be, {}, increment, values); }).replay();
      EXPECT_EQ(
          ki::reduce(be, 1100, 0, ki::plus{}, [](ki::point<1> i, ki::view<int> v) { return v[i]; }, values), 1101);
    }
  });
}

}  // namespace
