#include <cmath>
#include <cstdint>
#include <exception>
#include <future>
#include <ki/conformance/harness.hpp>
#include <latch>
#include <numeric>
#include <string>
#include <vector>

namespace ki::conformance {
namespace {

using detail::format;

template <class Error>
void expect_error(const char* type, const char* what, std::initializer_list<std::string> words,
                  const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    for (const std::string& word : words) {
      if (std::string(error.what()).contains(word)) continue;
      throw rule_broken{format("%s: the message lacks \"%s\": %s", what, word.c_str(), error.what())};
    }
    return;
  }
  throw rule_broken{format("%s should have thrown %s, and did not", what, type)};
}

}  // namespace

std::int64_t trial::random(std::int64_t least, std::int64_t most) {
  // Not a standard distribution, so that a seed means the same with every standard library.
  state_ = state_ * 6364136223846793005 + 1442695040888963407;
  return least + static_cast<std::int64_t>((state_ >> 24) % static_cast<std::uint64_t>(most - least + 1));
}

void trial::expect(bool holds, const char* claim) const {
  if (!holds) throw rule_broken{format("it is not true that %s", claim)};
}

void trial::expect_equal(std::int64_t found, std::int64_t wanted, const char* what) const {
  if (found != wanted) throw rule_broken{format("%s: found %ld, expected %ld", what, found, wanted)};
}

void trial::expect_equal(const index3& found, const index3& wanted, const char* what) const {
  if (found != wanted)
    throw rule_broken{format("%s: found %s, expected %s", what, to_string(found).c_str(), to_string(wanted).c_str())};
}

void trial::expect_at_most(std::int64_t found, std::int64_t limit, const char* what) const {
  if (found > limit) throw rule_broken{format("%s: found %ld, expected at most %ld", what, found, limit)};
}

void trial::expect_near(double found, double wanted, double tolerance, const char* what) const {
  if (!(std::abs(found - wanted) <= tolerance))
    throw rule_broken{format("%s: found %.17g, expected %.17g", what, found, wanted)};
}

void trial::expect_each(const std::vector<cell>& found, const std::function<cell(std::int64_t)>& wanted,
                        const char* what) const {
  for (std::int64_t i = 0; i < std::ssize(found); ++i) {
    if (found[i] == wanted(i)) continue;
    throw rule_broken{format("%s: the first wrong element is %ld of %zu: found %ld, expected %ld", what, i,
                             found.size(), found[i], wanted(i))};
  }
}

void trial::expect_all(const std::vector<cell>& found, cell wanted, const char* what) const {
  expect(!found.empty(), "there are elements to check");
  expect_each(found, [&](std::int64_t /*i*/) { return wanted; }, what);
}

void trial::expect_same(const std::vector<cell>& found, const std::vector<cell>& wanted, const char* what) const {
  expect_equal(std::ssize(found), std::ssize(wanted), "the number of elements");
  expect_each(found, [&](std::int64_t i) { return wanted[i]; }, what);
}

void trial::expect_refusal(const char* what, std::initializer_list<std::string> words,
                           const std::function<void()>& action) const {
  expect_error<invalid_launch>("ki::invalid_launch", what, words, action);
}

void trial::expect_backend_error(const char* what, std::initializer_list<std::string> words,
                                 const std::function<void()>& action) const {
  expect_error<backend_error>("ki::backend_error", what, words, action);
}

void trial::on_threads(int threads, const std::function<void(int)>& action) {
  std::latch start(threads);
  std::vector<std::future<void>> running;
  running.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    running.push_back(std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      action(thread);
    }));
  }
  for (std::future<void>& one : running) one.get();
}

std::vector<cell> sequence(std::int64_t count, cell first) {
  std::vector<cell> numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

outcome run_rule(const rule& checked, std::uint64_t seed, const std::function<void(const outcome&)>& on_outcome) {
  if (!checked.run) return {verdict::not_claimed, "the backend does not claim " + checked.capability};
  const auto broken = [&](const std::string& why, const std::string& step) -> outcome {
    return {verdict::failed, "rule " + checked.id + " (" + checked.name + ") is broken\n  " + why +
                                 (step.empty() ? "" : "\n  last step: " + step) +
                                 "\n  repeat it with --ki_seed=" + std::to_string(seed)};
  };
  outcome result;
  try {
    checked.run(seed, [&](const trial& run, const std::function<void()>& test) {
      try {
        test();
      } catch (const rule_broken& failure) {
        result = broken(failure.message, run.last_note());
      } catch (const not_exercised& skipped) {
        result = {verdict::not_exercised, "not exercised: " + skipped.reason};
      } catch (const std::exception& error) {
        result = broken(std::string("unexpected exception: ") + error.what(), run.last_note());
      }
      if (on_outcome) on_outcome(result);
    });
  } catch (const std::exception& error) {
    result = broken(std::string("the factory threw: ") + error.what(), "");
  }
  return result;
}

}  // namespace ki::conformance
