// Made-up rules with every outcome, under an awkward name, for check_runner.sh.
#include <chrono>
#include <ki/conformance/harness.hpp>
#include <ki/conformance/output.hpp>
#include <thread>

namespace {

using namespace ki::conformance;

rule made_up(const char* id, const char* name, const std::function<void(trial&)>& test) {
  return {id, name, "required", [test](std::uint64_t seed, const auto& judge) {
            trial run(seed);
            judge(run, [&] { test(run); });
          }};
}

[[maybe_unused]] const bool registered = register_suite(
    "quote\"d",
    {made_up("X1", "passes", [](trial& run) { run.expect_all({1}, 1, "one"); }),
     made_up("X2", "fails", [](trial& run) { run.expect_same({1, 2}, {1, 3}, "a \"pair\" of %s"); }),
     made_up("X3", "is_empty", [](trial& /*run*/) { throw not_exercised{"groups of one"}; }),
     {"X4", "is_optional", "HasQueues", nullptr},
     made_up("X5", "hangs",
             [](trial& /*run*/) { printed_by([] { std::this_thread::sleep_for(std::chrono::hours(1)); }); })},
    [] { return true; });

}  // namespace
