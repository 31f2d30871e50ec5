// Rules N are GoogleTest tests. This makes them rules like the others.
#pragma once

#include <gtest/gtest.h>

#include <ki/conformance/harness.hpp>
#include <string>
#include <vector>

namespace faulty::gpu {

/// Call it once in a process.
inline void run_test(const testing::TestInfo& test) {
  GTEST_FLAG_SET(filter, std::string(test.test_suite_name()) + '.' + test.name());
  const bool passed = RUN_ALL_TESTS() == 0;
  const testing::TestResult& result = *test.result();
  if (!test.should_run() || result.Skipped()) throw ki::conformance::not_exercised{"the test did not run"};
  if (!passed) throw ki::conformance::rule_broken{result.GetTestPartResult(0).summary()};
}

inline void add_native_rules(std::vector<ki::conformance::rule>& rules) {
  testing::InitGoogleTest();
  testing::UnitTest& all = *testing::UnitTest::GetInstance();
  delete all.listeners().Release(all.listeners().default_result_printer());
  const testing::TestSuite& suite = *all.GetTestSuite(0);
  for (int i = 0; i < suite.total_test_count(); ++i) {
    const testing::TestInfo& test = *suite.GetTestInfo(i);
    const std::string name = test.name();
    const std::size_t split = name.find('_');
    rules.push_back({name.substr(0, split), name.substr(split + 1), "native kernels",
                     [&test](std::uint64_t seed, const auto& judge) {
                       ki::conformance::trial run(seed);
                       judge(run, [&] { run_test(test); });
                     }});
  }
}

}  // namespace faulty::gpu
