// Peers on the CPU: a plain vectorised OpenMP loop, and Boost.Context's own switch.
#pragma once

#include <boost/context/fiber.hpp>
#include <cstdint>
#include <ki/bench/cases.hpp>
#include <ki/cpu.hpp>
#include <memory>

namespace ki::bench {

template <int Rank, class Body>
void plain_loop(const range<Rank>& box, const Body body) {
  if constexpr (Rank == 1) {
#pragma omp parallel for simd firstprivate(body)
    for (std::int64_t i = box.lower()[0]; i < box.upper()[0]; ++i) body(point<1>(i));
  } else {
    const std::int64_t rows = box.size() / box.extent(0);
#pragma omp parallel for firstprivate(body, box)
    for (std::int64_t row = 0; row < rows; ++row) {
      point<Rank> at = box.lower();
      std::int64_t rest = row;
      for (int axis = 1; axis < Rank - 1; rest /= box.extent(axis), ++axis) at[axis] += rest % box.extent(axis);
      at[Rank - 1] += rest;
      for (; at[0] < box.upper()[0]; ++at[0]) body(at);
    }
  }
}

struct plain_cpu {
  template <class K, class T, int Rank>
  static void add(const map_case<cpu::backend, K, T, Rank>& c) {
    c.add("plain loop", [](auto& d) { plain_loop(d.box, d.body()); });
  }

  static void start(const cpu::backend& be) {
    constexpr int rounds = 200;
    for (const int size : {64, 256, 1024}) {
      const std::string name = "groups of " + std::to_string(size);
      bench::add("barrier", name, "ki barrier", 0, [=] {
        const auto passed = std::make_shared<buffer<int>>(zeros<int>(be, size));
        const auto kernel = [](item_t<cpu::backend> item, view<int> counts) {
          for (int round = 0; round < rounds; ++round, ++counts[item.local_id().x]) item.barrier();
        };
        return workload{[=] { launch(be, {.work_group_size = size}, kernel, *passed); }, waiter(be),
                        [=] { return to_host(be, *passed) == std::vector<int>(size, rounds); }, rounds * size};
      });
      bench::add("barrier", name, "Boost round trip", 0, [=] { return round_trips(rounds * size); });
    }
  }

 private:
  /// Into one fiber and back, with everything in the first-level cache.
  static workload round_trips(int count) {
    const auto trips = std::make_shared<std::int64_t>(0);
    const auto run = [=] {
      boost::context::fiber other([made = trips.get(), count](boost::context::fiber&& caller) {
        for (int i = 0; i < count; ++i, ++*made) caller = std::move(caller).resume();
        return std::move(caller);
      });
      while (other) other = std::move(other).resume();
    };
    return {run, [] {}, [=] { return *trips == count; }, count};
  }
};

}  // namespace ki::bench
