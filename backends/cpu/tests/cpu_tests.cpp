#include <gtest/gtest.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <ki/cpu.hpp>
#include <ki/ki.hpp>
#include <random>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

using backend = ki::cpu::backend;
using item = ki::item_t<backend>;

class thread_limit {
 public:
  explicit thread_limit(int threads) { omp_set_num_threads(threads); }
  ~thread_limit() { omp_set_num_threads(before_); }
  thread_limit(const thread_limit&) = delete;
  thread_limit& operator=(const thread_limit&) = delete;

 private:
  int before_ = omp_get_max_threads();
};

TEST(threads, few_heavy_points_use_every_thread_even_after_light_ones) {
  const thread_limit limit(4);
  const backend be;
  auto owners = ki::zeros<int>(be, 64);
  const auto threads_used = [&](int milliseconds) {
    ki::for_each(
        be, 64,
        [](ki::point<1> i, ki::view<int> out, int pause) {
          if (pause > 0) std::this_thread::sleep_for(std::chrono::milliseconds(pause));
          out[i] = omp_get_thread_num();
        },
        owners, milliseconds);
    const std::vector<int> found = ki::to_host(be, owners);
    return std::set(found.begin(), found.end()).size();
  };
  EXPECT_EQ(threads_used(1), 4);
  for (int i = 0; i < 10; ++i) threads_used(0);
  EXPECT_EQ(threads_used(1), 4);
}

TEST(threads, calls_work_inside_the_callers_parallel_region) {
  const backend shared;
  std::vector<std::int64_t> sums(4);
#pragma omp parallel for num_threads(4)
  for (int thread = 0; thread < 4; ++thread) {
    const backend be = thread % 2 == 0 ? shared : backend();
    auto values = ki::zeros<std::int64_t>(be, 100'000);
    ki::repeat(be, 3, ki::stage(100'000, [](ki::point<1> i, ki::view<std::int64_t> v) { v[i] += i; }, values));
    sums[thread] = ki::reduce(
        be, 100'000, std::int64_t{0}, ki::plus{}, [](ki::point<1> i, ki::view<std::int64_t> v) { return v[i]; },
        values);
  }
  EXPECT_EQ(sums, std::vector<std::int64_t>(4, std::int64_t{3} * 99'999 * 50'000));
}

TEST(threads, a_kernel_may_launch) {
  const backend be;
  auto total = ki::zeros<int>(be, 1);
  ki::launch(
      be, {.num_groups = 4, .work_group_size = 3},
      [&be](item outer, ki::view<int> out) {
        outer.barrier();
        ki::launch(
            be, {.work_group_size = 5},
            [](item inner, ki::view<int> sum) { ki::atomic_add(sum[0], ki::group_reduce(inner, 1, ki::plus{})); }, out);
        outer.barrier();
      },
      total);
  EXPECT_EQ(ki::to_host(be, total)[0], 4 * 3 * 5 * 5);
}

TEST(threads, sums_have_the_same_bits_on_any_number_of_threads) {
  for (const int count : {1000, 4097, 1'000'003}) {
    std::set<float> sums;
    for (const int threads : {1, 2, 3, 16}) {
      const thread_limit limit(threads);
      sums.insert(ki::reduce(backend(), count, 0.F, ki::plus{},
                             [](ki::point<1> i) { return 1.F / static_cast<float>(i % 977 + 1); }));
    }
    EXPECT_EQ(sums.size(), 1) << count;
  }
}

TEST(scans, have_the_same_bits_on_any_number_of_threads) {
  const backend be;
  auto out = ki::allocate<float>(be, 300'007);
  std::set<std::vector<float>> found;
  for (const int threads : {1, 2, 3, 16}) {
    const thread_limit limit(threads);
    ki::exclusive_scan(backend(), out, out.size(), 0.F, ki::plus{},
                       [](ki::point<1> i) { return 1.F / static_cast<float>(i % 977 + 1); });
    found.insert(ki::to_host(be, out));
  }
  EXPECT_EQ(found.size(), 1);
  EXPECT_TRUE(std::ranges::is_sorted(*found.begin()));
}

TEST(scans, keep_the_order_across_batches_and_tiles) {
  const backend be;
  // Composes the maps x -> high * x + low, on 16 bits; they do not commute.
  const auto compose = [](std::uint32_t f, std::uint32_t g) {
    return (f >> 16) * (g >> 16) << 16 | ((f * (g >> 16) + g) & 0xffff);
  };
  const auto element = [](ki::point<1> i, ki::view<const std::uint32_t> in) { return in[i]; };
  constexpr std::uint32_t init = 0x3'0007;
  std::mt19937 random(1);
  for (const int count : {1, 2, 8, 9, 10, 17, 4095, 4096, 4097, 8201, 300'007, 1'100'003}) {
    std::vector<std::uint32_t> values(count);
    std::ranges::generate(values, [&] { return random() | 0x1'0000; });
    std::vector<std::uint32_t> wanted{init};
    for (const std::uint32_t value : values) wanted.push_back(compose(wanted.back(), value));

    const ki::interval points{-5, count - 5};
    auto in = ki::to_device(be, values, points);
    auto out = ki::allocate<std::uint32_t>(be, ki::interval{-5, count - 4});
    ki::exclusive_scan(be, ki::with_total(out, out.subview(ki::interval{count - 5, count - 4})), points, init, compose,
                       element, in);
    EXPECT_TRUE(ki::to_host(be, out) == wanted) << count;
    ki::inclusive_scan(be, in, points, init, compose, element, in);
    EXPECT_TRUE(std::ranges::equal(ki::to_host(be, in), std::span(wanted).subspan(1))) << count;
  }
}

TEST(exceptions, leave_for_each_reduce_scan_and_repeat) {
  const thread_limit limit(4);
  const backend be;
  auto out = ki::zeros<int>(be, 1'000'000);
  const auto throws = [](ki::point<1> i) { return i == 500'001 ? throw std::domain_error("bad point") : 1; };
  EXPECT_THROW(ki::for_each(be, 1'000'000, throws), std::domain_error);
  EXPECT_THROW(ki::reduce(be, 1'000'000, 0, ki::plus{}, throws), std::domain_error);
  EXPECT_THROW(ki::inclusive_scan(be, out, 1'000'000, 0, ki::plus{}, throws), std::domain_error);

  const auto fails_in_step_5 = [](ki::point<1> i, ki::view<int> steps, std::int64_t step) {
    if (step == 5 && i == 999'999) throw std::domain_error("bad step");
    steps[i] = static_cast<int>(step);
  };
  EXPECT_THROW(ki::repeat(be, 100, ki::stage(1'000'000, fails_in_step_5, out, ki::step_number)), std::domain_error);
  EXPECT_EQ(ki::to_host(be, out.subview(1))[0], 5);
}

int count_mappings() {
  std::ifstream maps("/proc/self/maps");
  int lines = 0;
  for (std::string line; std::getline(maps, line);) ++lines;
  return lines;
}

TEST(fibers, forty_threads_of_full_groups_take_few_mappings) {
  const thread_limit limit(40);
  const backend be;
  auto total = ki::zeros<int>(be, 1);
  const int before = count_mappings();
  ki::launch(
      be, {.num_groups = 40, .work_group_size = 1024},
      [](item it, ki::view<int> out) {
        it.barrier();
        ki::atomic_add(out[0], 1);
      },
      total);
  EXPECT_EQ(ki::to_host(be, total)[0], 40 * 1024);
  EXPECT_LT(count_mappings() - before, 2000);
}

template <std::size_t Bytes>
__attribute__((noinline, no_sanitize("address"))) int use_stack() {
  volatile char frame[Bytes];
  for (volatile char& byte : frame) byte = 1;
  return frame[Bytes / 2];
}

TEST(fibers, a_stack_overflow_is_an_error) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer reports the overflow itself";
#endif
  const backend be;
  auto total = ki::zeros<int>(be, 1);
  const auto kernel = [](item it, ki::view<int> out, bool overflows) {
    it.barrier();
    out[0] += overflows && it.local_id().x == 5 ? use_stack<300'000>() : use_stack<200'000>();
    it.barrier();
  };
  try {
    ki::launch(be, {.work_group_size = 8}, kernel, total, true);
    ADD_FAILURE() << "no error";
  } catch (const ki::backend_error& error) {
    EXPECT_TRUE(std::string(error.what()).contains("stack overflow: work-item (5, 0, 0)")) << error.what();
  }
  ki::fill(be, total, 0);
  ki::launch(be, {.work_group_size = 8}, kernel, total, false);
  EXPECT_EQ(ki::to_host(be, total)[0], 8);
}

template <class Kernel>
std::string error_of_a_group(int size, const Kernel& kernel) {
  try {
    ki::launch(backend(), {.work_group_size = size}, kernel);
  } catch (const ki::backend_error& error) {
    return error.what();
  }
  return "no error";
}

TEST(fibers, a_deadlock_after_many_barriers_counts_who_came) {
  const auto leaves = [](item it) {
    for (int round = 0; round < (it.local_id().x == 70 ? 3 : 4); ++round) it.barrier();
  };
  EXPECT_PRED_FORMAT2(testing::IsSubstring,
                      "only 99 of the 100 work-items of a group reached a barrier or collective: work-item (70, 0, 0)",
                      error_of_a_group(100, leaves));
  const auto strays = [](item it) {
    it.barrier();
    for (int round = 0; round < (it.local_id().x == 40 ? 3 : 4); ++round) it.sub_group_barrier();
    it.barrier();
  };
  EXPECT_PRED_FORMAT2(
      testing::IsSubstring,
      "only 31 of the 32 work-items of a sub-group reached a barrier or collective: work-item (40, 0, 0)",
      error_of_a_group(100, strays));
}

TEST(fibers, an_exception_between_barriers_unwinds_every_item) {
  struct counted {
    int* destroyed;
    ~counted() { ++*destroyed; }
  };
  const auto kernel = [](item it, ki::view<int> out, int thrower) {
    const counted guard{&out[0]};
    it.barrier();
    it.barrier();
    if (it.local_id().x == thrower) throw std::domain_error("bad item");
    it.barrier();
    ++out[1];
  };
  const backend be;
  for (const int thrower : {0, 1, 50, 99}) {
    auto counts = ki::zeros<int>(be, 2);
    EXPECT_THROW(ki::launch(be, {.work_group_size = 100}, kernel, counts, thrower), std::domain_error);
    EXPECT_EQ(ki::to_host(be, counts), (std::vector{100, 0})) << thrower;
  }
}

TEST(kernels, print) {
  testing::internal::CaptureStdout();
  ki::launch(backend(), {.work_group_size = 2}, [](item it) { KI_PRINTF("item %d\n", it.local_id<int>().x); });
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "item 0\nitem 1\n");
}

TEST(devices, a_missing_one_is_an_error) { EXPECT_THROW(backend{1}, ki::backend_error); }

}  // namespace
