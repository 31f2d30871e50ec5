// How a benchmark is declared. It does not include Google Benchmark, so device compilers never see that.
#pragma once

#include <functional>
#include <string>

namespace ki::bench {

/// One way of doing one case, set up and ready.
struct workload {
  std::function<void()> run;
  std::function<void()> wait;
  /// Asked once, after the first run.
  std::function<bool()> is_right;
  /// Times are given for each of this many operations in a run.
  int operations = 1;
  /// Whether the wait after a batch of runs counts.
  bool times_the_wait = true;
};

/// Cases of one group are compared together. Ways that start with "ki" are ours, and the others
/// are peers; of ways that differ only after a '#', the quickest counts. `bytes` is what an
/// operation must move, or 0.
void add(const std::string& group, const std::string& test_case, const std::string& way, double bytes,
         std::function<workload()> set_up);

/// `declare` runs in `main`; it returns a description of the device, or nothing if there is none.
bool register_suite(const char* name, std::function<std::string()> declare);

/// Runs after the last benchmark, while every runtime is still loaded.
void at_end(std::function<void()> clean_up);

}  // namespace ki::bench
