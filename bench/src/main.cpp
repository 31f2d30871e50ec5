// Runs the declared workloads under Google Benchmark, and ends with the ratios.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <ki/bench/timing.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ratios.hpp"

namespace ki::bench {
namespace {

/// A sample is a batch of runs that takes about this long.
constexpr double batch_seconds = 0.002;
constexpr int samples = 3;

struct run_state {
  std::vector<std::pair<std::string, std::function<std::string()>>> suites;
  std::vector<std::function<void()>> clean_ups;
  std::vector<measurement> measurements;
  std::string group_prefix;
  int failures = 0;
};

run_state& state() {
  static run_state instance;
  return instance;
}

double time_batch(const workload& work, int runs) {
  using clock = std::chrono::steady_clock;
  const auto start = clock::now();
  for (int i = 0; i < runs; ++i) work.run();
  const auto queued = clock::now();
  work.wait();
  return std::chrono::duration<double>((work.times_the_wait ? clock::now() : queued) - start).count() / runs;
}

void measure(benchmark::State& timer, measurement& result, const workload& work) {
  work.run();
  work.wait();
  if (!work.is_right()) throw std::runtime_error("wrong result");
  // A full queue would make the host wait for the device after all.
  const double most_runs = work.times_the_wait ? 20'000 : 200;
  int runs = 1;
  for (int pass = 0; pass < 2; ++pass)
    runs = static_cast<int>(std::clamp(batch_seconds / time_batch(work, runs), 1.0, most_runs));
  for ([[maybe_unused]] auto iteration : timer) {
    result.seconds.push_back(time_batch(work, runs) / work.operations);
    timer.SetIterationTime(result.seconds.back());
  }
  timer.SetBytesProcessed(static_cast<std::int64_t>(result.bytes) * samples);
}

/// The table at the end says it all; --benchmark_out still gets every repetition.
class quiet_reporter : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

}  // namespace

void add(const std::string& group, const std::string& test_case, const std::string& way, double bytes,
         std::function<workload()> set_up) {
  const std::size_t index = state().measurements.size();
  state().measurements.push_back({state().group_prefix + group, test_case, way, bytes});
  const std::string name = state().group_prefix + group + "/" + test_case + "/" + way;
  benchmark::RegisterBenchmark(name.c_str(),
                               [index, name, set_up = std::move(set_up)](benchmark::State& timer) {
                                 try {
                                   measure(timer, state().measurements[index], set_up());
                                 } catch (const std::exception& error) {
                                   ++state().failures;
                                   std::fprintf(stderr, "FAILED %s: %s\n", name.c_str(), error.what());
                                   timer.SkipWithError(error.what());
                                 }
                               })
      ->Iterations(samples)
      ->UseManualTime();
}

bool register_suite(const char* name, std::function<std::string()> declare) {
  state().suites.emplace_back(name, std::move(declare));
  return true;
}

void at_end(std::function<void()> clean_up) { state().clean_ups.push_back(std::move(clean_up)); }

}  // namespace ki::bench

int main(int argc, char** argv) {
  using namespace ki::bench;
  // Repetitions in random order spread the host's drift evenly over the ways. Later flags win.
  std::string defaults[] = {"--benchmark_repetitions=3", "--benchmark_enable_random_interleaving=true"};
  std::vector<char*> arguments{argv[0], defaults[0].data(), defaults[1].data()};
  std::string json_path;
  for (int i = 1; i < argc; ++i) {
    if (const std::string_view flag = argv[i]; flag.starts_with("--ki_json=")) {
      json_path = flag.substr(flag.find('=') + 1);
    } else {
      arguments.push_back(argv[i]);
    }
  }
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;

  std::string devices;
  for (const auto& [name, declare] : state().suites) {
    if (state().suites.size() > 1) state().group_prefix = name + " ";
    devices += declare();
  }
  if (devices.empty()) {
    std::puts("skipped: this machine has no device for this backend");
    return 77;
  }
  std::puts(devices.c_str());
  quiet_reporter quiet;
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks(&quiet);
  benchmark::ClearRegisteredBenchmarks();
  for (const auto& clean_up : state().clean_ups) clean_up();
  print_ratios(state().measurements);
  if (!json_path.empty() && !write_ratios(state().measurements, devices, json_path)) {
    std::fprintf(stderr, "cannot write %s\n", json_path.c_str());
    return EXIT_FAILURE;
  }
  return matched > 0 && state().failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
