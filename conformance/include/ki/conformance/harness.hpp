// What rules are written with. It does not include GoogleTest, so device compilers never see that.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <ki/ki.hpp>
#include <string>
#include <vector>

namespace ki::conformance {

/// The element type of most buffers in the suite, which keeps the number of kernels small.
using cell = std::int64_t;

/// A rule ends early by throwing one of these.
struct rule_broken {
  std::string message;
};
struct not_exercised {
  std::string reason;
};

/// One run of one rule: its random numbers, its checks, and what to print if one fails.
class trial {
 public:
  explicit trial(std::uint64_t seed) : state_(seed) {}

  /// A number from `least` to `most`, both included.
  std::int64_t random(std::int64_t least, std::int64_t most);

  /// Says what is being tried, in place of the note before.
  void note(const std::string& step) { step_ = step; }
  const std::string& last_note() const { return step_; }

  void expect(bool holds, const char* claim) const;
  void expect_equal(std::int64_t found, std::int64_t wanted, const char* what) const;
  void expect_equal(const index3& found, const index3& wanted, const char* what) const;
  void expect_at_most(std::int64_t found, std::int64_t limit, const char* what) const;
  void expect_near(double found, double wanted, double tolerance, const char* what) const;
  /// Fails at the first element that is not `wanted(index)`.
  void expect_each(const std::vector<cell>& found, const std::function<cell(std::int64_t)>& wanted,
                   const char* what) const;
  void expect_all(const std::vector<cell>& found, cell wanted, const char* what) const;
  void expect_same(const std::vector<cell>& found, const std::vector<cell>& wanted, const char* what) const;

  /// The action must throw that error, with each of the words in its message.
  void expect_refusal(const char* what, std::initializer_list<std::string> words,
                      const std::function<void()>& action) const;
  void expect_backend_error(const char* what, std::initializer_list<std::string> words,
                            const std::function<void()>& action) const;

  /// Runs `action(thread)` on that many host threads at once, and throws the first exception.
  static void on_threads(int threads, const std::function<void(int)>& action);

 private:
  std::uint64_t state_;
  std::string step_;
};

/// The numbers from `first`, counting up.
std::vector<cell> sequence(std::int64_t count, cell first = 0);

template <KernelInterface B>
class context : public trial {
 public:
  context(std::uint64_t seed, std::function<B()> factory) : trial(seed), make(std::move(factory)), be(make()) {}

  const std::function<B()> make;
  const B be;

  const device_limits& limits() const { return ki::limits(be); }

  /// `ki::launch`, noting the options and the geometry.
  template <class K, class... Args>
  geometry launch(const launch_options& options, const K& kernel, Args&&... arguments) {
    note("launch with " + to_string(options));
    const geometry chosen = ki::launch(be, options, kernel, arguments...);
    note(last_note() + ", planned as " + to_string(chosen));
    return chosen;
  }

  /// A group as near that size as the device allows.
  index3 fit(index3 size) const {
    for (int axis = 0; axis < 3; ++axis) size[axis] = detail::least(size[axis], limits().max_work_group_extent[axis]);
    while (size.count() > limits().max_work_group_size) {
      std::int64_t& largest = size[size.x >= size.y && size.x >= size.z ? 0 : size.y >= size.z ? 1 : 2];
      largest = (largest + 1) / 2;
    }
    return size;
  }
  std::int64_t fit(std::int64_t items) const { return fit(index3{items, 1, 1}).x; }

  void needs_groups_of(std::int64_t items) const {
    if (fit(items) < items) throw not_exercised{"it needs groups of " + std::to_string(items) + " work-items"};
  }

  template <class... Extents>
  auto zeros(const Extents&... extents) const {
    return ki::zeros<cell>(be, extents...);
  }
  buffer<cell> counting(std::int64_t count, cell first = 0) const { return to_device(be, sequence(count, first)); }

  template <class A>
  std::vector<cell> read(const A& array) const {
    return to_host(be, array);
  }
};

/// One numbered rule of the specification, bound to a backend.
struct rule {
  std::string id;
  std::string name;
  std::string capability;  ///< "required", or the concept of an optional one.
  /// Null if the backend does not claim the capability. `judge` runs the rule itself, with the
  /// backend still alive.
  std::function<void(std::uint64_t seed, const std::function<void(trial&, const std::function<void()>&)>& judge)> run;

  bool is_slow() const { return name.ends_with("_slow"); }
};

template <KernelInterface B>
struct rule_list {
  std::function<B()> make;
  std::vector<rule> rules{};

  void add(const char* id, const char* name, const char* capability, void (*test)(context<B>&)) {
    rules.push_back({id, name, capability, nullptr});
    if (test == nullptr) return;
    rules.back().run = [make = make, test](std::uint64_t seed, const auto& judge) {
      context<B> run(seed, make);
      judge(run, [&] { test(run); });
    };
  }
};

enum class verdict : std::uint8_t { passed, failed, not_claimed, not_exercised, no_device };

struct outcome {
  conformance::verdict verdict = verdict::passed;
  std::string message{};
};

/// `on_outcome` hears the result before the backend is destroyed.
outcome run_rule(const rule& checked, std::uint64_t seed,
                 const std::function<void(const outcome&)>& on_outcome = nullptr);

/// Makes each rule a GoogleTest test. Returns true, to initialise a static.
bool register_suite(const std::string& backend, std::vector<rule> rules, bool (*available)());

}  // namespace ki::conformance

#define KI_RULE(id, test) list.add(#id, #test, "required", test<B>)
#define KI_OPTIONAL_RULE(id, capability, test)  \
  if constexpr (capability<B>) {                \
    list.add(#id, #test, #capability, test<B>); \
  } else {                                      \
    list.add(#id, #test, #capability, nullptr); \
  }
