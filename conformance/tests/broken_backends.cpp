// Proves that the suite can fail: each fault must break its rule, and with no fault all rules hold.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ki/conformance.hpp>
#include <vector>

#include "faulty_backend.hpp"
#include "memory_model.hpp"
#include "native/native_rules.hpp"

namespace {

using ki::conformance::outcome;
using ki::conformance::rule;
using ki::conformance::verdict;

/// In a process of its own, since a broken backend may leave anything behind. A crash is no verdict.
bool gives(verdict wanted, const rule& checked, faulty::fault injected) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    faulty::active = injected;
    faulty::memory_model::enabled = checked.id.starts_with('A');
    run_rule(checked, 1, [&](const outcome& result) {
      if (result.verdict == verdict::failed) std::printf("%s\n", result.message.c_str());
      std::fflush(stdout);
      std::_Exit(result.verdict == wanted ? EXIT_SUCCESS : EXIT_FAILURE);
    });
    std::_Exit(EXIT_FAILURE);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

struct broken_backend {
  faulty::fault injected;
  const char* name;
  const char* rule;
};

}  // namespace

int main() {
  std::vector<rule> rules = ki::conformance::rules_for<faulty::backend>([] { return faulty::backend{}; });
  faulty::gpu::add_native_rules(rules);
  bool sound_passes = true;
  for (const rule& checked : rules) {
    if (checked.is_slow() || gives(verdict::passed, checked, faulty::fault::none)) continue;
    std::printf("FAILED: rule %s does not pass without a fault\n", checked.id.c_str());
    sound_passes = false;
  }

#define KI_ROW(name, rule) broken_backend{faulty::fault::name, #name, #rule},
  const std::vector<broken_backend> all{KI_FAULTS(KI_ROW)};
  std::size_t caught = 0;
  for (const broken_backend& broken : all) {
    std::printf("%s: ", broken.name);
    const auto checked = std::ranges::find(rules, broken.rule, &rule::id);
    if (checked != rules.end() && gives(verdict::failed, *checked, broken.injected)) {
      ++caught;
    } else {
      std::printf("FAILED: not caught by rule %s\n", broken.rule);
    }
  }
  bool all_named = true;
  for (const rule& checked : rules) {
    const bool is_exempt = std::ranges::count(faulty::rules_without_faults, checked.id) > 0;
    if (is_exempt != (std::ranges::count(all, checked.id, &broken_backend::rule) > 0)) continue;
    std::printf("FAILED: rule %s needs either a fault or a place in rules_without_faults\n", checked.id.c_str());
    all_named = false;
  }
  std::printf("%zu of %zu broken backends caught\n", caught, all.size());
  return sound_passes && all_named && caught == all.size() ? EXIT_SUCCESS : EXIT_FAILURE;
}
