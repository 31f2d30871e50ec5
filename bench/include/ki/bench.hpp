// The benchmarks. One line times a backend:
//
//   KI_BENCHMARK_SUITE(my_backend, [] { return my::backend{}; });
#pragma once

#include <cmath>
#include <cstdint>
#include <ki/bench/cases.hpp>
#include <ki/bench/our_ways.hpp>
#include <ki/bench/timing.hpp>
#include <string>
#include <type_traits>

namespace ki::bench {

/// Every case, for our ways and for each of the peers that has a way of doing it.
template <Backend B, class... Peers>
class suite {
 public:
  explicit suite(B be) : be_(std::move(be)) {}

  void declare() const {
    throughput("large", 1);
    throughput("middle", 64);
    throughput("small", 4096);
    map<heavy, float>("few heavy items", 1, 4000);
    for (const int bits : {10, 13, 16, 18, 20}) offer(dot_case<B, float>{be_, "reduce", std::int64_t{1} << bits});
    offer(dot_case<B, float>{be_, "reduce large", std::int64_t{1} << (limits(be_).lockstep_width > 1 ? 28 : 26)});
    for (const int bits : {12, 16, 20, 24, 28}) offer(scan_case<B>{be_, std::int64_t{1} << bits});
    if (limits(be_).lockstep_width == 1) cpu_cases();

    offer(overhead_case<B>{be_});
    for (const int count : {256, 4096, 65'536, 1 << 20, 1 << 22}) {
      offer(chain_case<B, 1, 16>{be_, "chain", std::to_string(count), {count}});
      const int side = 1 << (std::ilogb(count) / 3);
      offer(chain_case<B, 3, 16>{be_, "chain 3-D", std::to_string(count), {count / side / side, side, side}});
    }
    offer(chain_case<B, 1, 256>{be_, "chain arguments", "256 B", {4096}});
    offer(chain_case<B, 1, 3072>{be_, "chain arguments", "3 KiB", {4096}});
  }

 private:
  template <class Peer, class Case>
  static void offer_to(const Case& c) {
    if constexpr (requires { Peer::add(c); }) Peer::add(c);
  }
  template <class Case>
  static void offer(const Case& c) {
    our_ways::add(c);
    (offer_to<Peers>(c), ...);
  }

  /// A shape with `shrink` times fewer points, taken evenly from its long axes.
  template <class K, class T, class... Extents>
  void map(const std::string& group, int shrink, Extents... extents) const {
    const int long_axes = ((extents > 10 ? 1 : 0) + ...);
    const double factor = std::pow(shrink, -1.0 / long_axes);
    offer(map_case<B, K, T, sizeof...(Extents)>{
        be_, group, {(extents > 10 ? std::lround(extents * factor) : extents)...}});
  }

  template <class K, class T>
  void usual_shapes(const std::string& group, int shrink) const {
    map<K, T>(group, shrink, 1 << 26);
    map<K, T>(group, shrink, 8192, 8192);
    map<K, T>(group, shrink, 400, 400, 400);
  }

  void throughput(const std::string& size, int shrink) const {
    const std::string group = "throughput " + size;
    usual_shapes<sum, float>(group, shrink);
    map<sum, float>(group, shrink, 8191, 8193);
    map<sum, float>(group, shrink, 1100, 60'000);
    map<sum, float>(group, shrink, 3, 20'000'000);
    map<sum, float>(group, shrink, 20'000'000, 3);
    map<sum, float>(group, shrink, 513, 257, 511);
    map<sum, float>(group, shrink, 5, 3000, 4000);
    map<sum, float>(group, shrink, 2, 2, 16'000'000);
    map<sum, float>(group, shrink, 4000, 4000, 3);
    usual_shapes<sum, double>(group, shrink);
    map<sum, double>(group, shrink, 513, 257, 511);
    usual_shapes<sum, std::uint8_t>(group, shrink);
    usual_shapes<set, float>(group, shrink);
    map<stencil, float>(group, shrink, 8192, 8192);
    map<stencil, float>(group, shrink, 400, 400, 400);
    map<stencil, float>(group, shrink, 513, 257, 511);
    map<stencil, float>(group, shrink, 5, 3000, 4000);
    map<stencil, float>(group, shrink, 4000, 4000, 3);
    map<stencil, double>(group, shrink, 400, 400, 400);
    map<stencil, double>(group, shrink, 513, 257, 511);
    map<transpose, float>(group, shrink, 8192, 8192);

    // BabelStream's add is "sum double" above.
    const std::string others = "other kernels " + size;
    map<move, double>(others, shrink, 1 << 25);
    map<scale, double>(others, shrink, 1 << 25);
    map<triad, double>(others, shrink, 1 << 25);
    offer(dot_case<B, double>{be_, others, (1 << 25) / shrink});
    map<registers, float>(others, shrink, 1 << 24);
    map<sum, float>(others, shrink, 90, 91, 89, 88);
    map<axpy, float>(others, shrink, 50'000'017);
    map<inner_stencil, float>(others, shrink, 333, 421, 389);
  }

  void cpu_cases() const {
    map<axpy, float>("cpu", 1, 1024);
    map<axpy, float>("cpu", 1, 1 << 22);
    for (const int side : {32, 128, 384}) map<inner_stencil, float>("cpu", 1, side, side, side);
    for (const int bits : {10, 18, 24}) offer(dot_case<B, float>{be_, "cpu", std::int64_t{1} << bits});
  }

  B be_;
};

/// A peer may also have `start(backend)`, for set-up and for cases of its own.
template <class... Peers, std::invocable Factory>
bool register_backend(const char* name, Factory make) {
  using B = std::invoke_result_t<Factory>;
  return register_suite(name, [make] {
    if (!is_available<B>()) return std::string();
    const B be = make();
    suite<B, Peers...>(be).declare();
    [[maybe_unused]] const auto start = [&]<class Peer>(Peer /*peer*/) {
      if constexpr (requires { Peer::start(be); }) Peer::start(be);
    };
    (start(Peers{}), ...);
    return describe(be);
  });
}

}  // namespace ki::bench

/// At namespace scope: `name` is an identifier, and the factory returns a handle.
#define KI_BENCHMARK_SUITE(name, ...) \
  [[maybe_unused]] static const bool ki_benchmark_##name = ::ki::bench::register_backend(#name, __VA_ARGS__)
