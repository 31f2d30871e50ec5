// A million dependent steps, to catch a launch that overlaps its neighbour once in a long while.
#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <numeric>
#include <random>
#include <vector>

#include "device_test.hpp"

namespace {

class stream_order : public device_test {};

// Each step reads its array backwards and adds 1, so every element comes from another group.
struct range_step {
  KI_FUNCTION void operator()(ki::point<1> i, ki::view<int> out, ki::view<const int> in) const {
    out[i] = in[in.size() - 1 - i] + 1;
  }
};

struct read_only_step {
  KI_FUNCTION void operator()([[maybe_unused]] item it, [[maybe_unused]] int* out,
                              [[maybe_unused]] const int* __restrict__ in) const {
#ifdef KI_DEVICE_PASS
    const std::int64_t count = it.ndrange().x;
    const int value = __ldg(in + (count - 1 - it.global_id().x % count));
    if (it.in_range()) out[it.global_id().x] = value + 1;
#endif
  }
};

__global__ void raw_step(int* out, const int* __restrict__ in, int count) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) out[i] = in[count - 1 - i] + 1;
}

class chain {
 public:
  chain(const backend& be, int count) : be_(be), expected_(count) {
    std::iota(expected_.begin(), expected_.end(), 0);
    a_ = ki::to_device(be, expected_);
    b_ = ki::zeros<int>(be, count);
  }

  /// Two steps, which bring the values back to the first array.
  void advance(unsigned first_kind, unsigned second_kind) {
    step(first_kind, b_, a_);
    step(second_kind, a_, b_);
  }
  void copy_there_and_back() {
    ASSERT_EQ(RAW(MemcpyAsync)(b_.data(), a_.data(), sizeof(int) * a_.size(), RAW(MemcpyDeviceToDevice), be_.native()),
              RAW(Success));
    ki::fill(be_, a_, -1);
    ki::copy(be_, a_, b_);
  }
  void repeat(int pairs) {
    ki::repeat(be_, pairs, ki::stage(a_.size(), range_step{}, b_, a_), ki::stage(a_.size(), range_step{}, a_, b_));
  }

  void expect_steps(int steps) {
    for (int& value : expected_) value += steps;
    EXPECT_TRUE(ki::to_host(be_, a_) == expected_) << a_.size() << " elements";
  }

 private:
  void step(unsigned kind, ki::buffer<int>& out, const ki::buffer<int>& in) {
    const auto count = static_cast<int>(in.size());
    if (kind % 8 == 0) {
      raw_step<<<(count + 255) / 256, 256, 0, be_.native()>>>(out.data(), in.data(), count);
    } else if (kind % 8 < 4) {
      ki::launch(be_, {.ndrange = count}, read_only_step{}, out.data(), in.data());
    } else {
      ki::for_each(be_, count, range_step{}, out, in);
    }
  }

  backend be_;
  std::vector<int> expected_;
  ki::buffer<int> a_;
  ki::buffer<int> b_;
};

TEST_F(stream_order, a_million_mixed_steps_are_exact) {
  std::mt19937 random(1);
  std::vector<chain> chains;
  for (const int count : {33, 4099, 100'003, 300'007, 2'000'003}) chains.emplace_back(be(), count);
  std::vector<int> steps(chains.size());
  while (std::accumulate(steps.begin(), steps.end(), 0) < 1'000'000) {
    const std::size_t which = random() % chains.size();
    const int pairs = static_cast<int>(random() % 8) + 1;
    for (int i = 0; i < pairs; ++i) chains[which].advance(random(), random());
    steps[which] += 2 * pairs;
    if (random() % 16 == 0) chains[which].copy_there_and_back();
  }
  for (std::size_t i = 0; i < chains.size(); ++i) chains[i].expect_steps(steps[i]);
}

TEST_F(stream_order, graphs_and_fused_loops_are_exact) {
  for (const int count : {33, 4099, 100'003, 300'007, 2'000'003}) {
    chain values(be(), count);
    const auto graph = ki::capture(be(), [&] {
      for (unsigned kind = 1; kind < 8; ++kind) values.advance(kind, 8 - kind);
    });
    for (int round = 0; round < 20; ++round) {
      for (int i = 0; i < 100; ++i) graph.replay();
      values.advance(0, 5);
      values.repeat(500);
    }
    values.expect_steps(20 * (1400 + 2 + 1000));
  }
}

long resident_bytes() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST_F(stream_order, memory_stays_flat_over_ten_million_launches) {
  chain values(be(), 256);
  long warm = 0;
  for (int pair = 0; pair < 5'000'000; ++pair) {
    if (pair == 100'000) warm = resident_bytes();
    values.advance(1, 5);
  }
  values.expect_steps(10'000'000);
  EXPECT_LT(resident_bytes() - warm, 4 << 20);
}

}  // namespace
