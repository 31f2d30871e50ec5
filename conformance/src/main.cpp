// Runs the registered rules as GoogleTest tests, under a watchdog.
#include <gtest/gtest.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <ki/conformance/harness.hpp>
#include <ki/conformance/output.hpp>
#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "report.hpp"

namespace ki::conformance {
namespace {

/// CTest shows this exit code as "skipped".
constexpr int nothing_ran = 77;

struct run_state {
  std::uint64_t seed = 1;
  std::uint64_t timeout_seconds = 120;
  std::string json_path;
  std::list<rule> rules;
  std::vector<result> results;
};

run_state& state() {
  static run_state instance;
  return instance;
}

bool report() {
  if (state().results.empty()) return true;
  print_table(state().results);
  if (state().json_path.empty() || write_json(state().results, state().json_path)) return true;
  std::fprintf(stderr, "cannot write %s\n", state().json_path.c_str());
  return false;
}

/// A thread that hangs cannot be stopped, so a hang ends the whole run, with its report.
outcome run_watched(const std::string& backend, const rule& checked) {
  const std::chrono::seconds limit(state().timeout_seconds * (checked.is_slow() ? 20 : 1));
  std::promise<void> done;
  const std::future<void> watchdog = std::async(std::launch::async, [&, finished = done.get_future()] {
    if (finished.wait_for(limit) == std::future_status::ready) return;
    const std::string message =
        detail::format("rule %s (%s) is broken\n  it hangs: no end after %ld s\n  repeat it with --ki_seed=%lu",
                       checked.id.c_str(), checked.name.c_str(), limit.count(), state().seed);
    restore_output();
    std::printf("%s\n", message.c_str());
    state().results.push_back({backend, &checked, {verdict::failed, message}});
    report();
    std::fflush(stdout);
    std::_Exit(EXIT_FAILURE);
  });
  // Should the rule throw something foreign, the promise breaks first and the watchdog ends.
  std::promise<void> ending = std::move(done);
  outcome result = run_rule(checked, state().seed);
  ending.set_value();
  watchdog.wait();
  return result;
}

class rule_test : public testing::Test {
 public:
  rule_test(std::string backend, const rule& checked, bool (*available)())
      : backend_(std::move(backend)), checked_(checked), available_(available) {}

  void TestBody() override {
    const outcome result =
        available_() ? run_watched(backend_, checked_) : outcome{verdict::no_device, "this machine has no such device"};
    state().results.push_back({backend_, &checked_, result});
    if (result.verdict == verdict::failed) FAIL() << result.message;
    if (result.verdict != verdict::passed) GTEST_SKIP() << result.message;
  }

 private:
  std::string backend_;
  const rule& checked_;
  bool (*available_)();
};

bool parse_number(std::string_view text, std::uint64_t& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end();
}

bool parse_flag(std::string_view flag) {
  const std::string_view value = flag.substr(flag.find('=') + 1);
  if (flag.starts_with("--ki_seed=")) return parse_number(value, state().seed);
  if (flag.starts_with("--ki_timeout=")) {
    return parse_number(value, state().timeout_seconds) && state().timeout_seconds >= 1 &&
           state().timeout_seconds <= 1'000'000;
  }
  if (flag.starts_with("--ki_json=")) state().json_path = value;
  return flag.starts_with("--ki_json=") || flag == "--help";
}

}  // namespace

bool register_suite(const std::string& backend, std::vector<rule> rules, bool (*available)()) {
  for (rule& one : rules) {
    const rule& kept = state().rules.emplace_back(std::move(one));
    testing::RegisterTest(
        backend.c_str(), (kept.id + "_" + kept.name).c_str(), nullptr, nullptr, __FILE__, __LINE__,
        [backend, &kept, available]() -> testing::Test* { return new rule_test(backend, kept, available); });
  }
  return true;
}

}  // namespace ki::conformance

int main(int argc, char** argv) {
  using namespace ki::conformance;
  testing::InitGoogleTest(&argc, argv);
  for (int i = 1; i < argc; ++i) {
    if (std::string_view(argv[i]) == "--ki_list") {
      for (const rule& listed : state().rules) std::printf("%s %s\n", listed.id.c_str(), listed.capability.c_str());
      return EXIT_SUCCESS;
    }
    if (parse_flag(argv[i])) continue;
    std::fprintf(stderr,
                 "bad option %s; beside GoogleTest's there are --ki_seed=N, --ki_timeout=SECONDS, --ki_json=FILE and "
                 "--ki_list\n",
                 argv[i]);
    return 2;
  }
  const int status = RUN_ALL_TESTS();
  if (!report() || status != 0) return EXIT_FAILURE;
  const testing::UnitTest& run = *testing::UnitTest::GetInstance();
  return run.skipped_test_count() > 0 && run.successful_test_count() == 0 ? nothing_ran : EXIT_SUCCESS;
}
