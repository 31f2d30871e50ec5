// Rules K: attributes, index types, math, hints, and faults in a kernel.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ki/conformance/kernels.hpp>
#include <ki/conformance/output.hpp>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

namespace ki::conformance {

template <attributes Given, class B>
geometry expect_attributed_visits(context<B>& c, const launch_options& options) {
  return expect_visits(c, options, with<Given>(count_visit{}));
}

template <class B>
void a_required_size_is_used(context<B>& c) {
  static constexpr attributes single{.required_work_group_size = {1}};
  static constexpr attributes square{.required_work_group_size = {32, 16}};
  static constexpr attributes largest{.required_work_group_size = {1024}};
  c.expect_equal(expect_attributed_visits<single>(c, {.ndrange = {1009, 3}}).work_group_size, {1, 1, 1},
                 "the group size");
  c.expect_refusal("another size", {"required_work_group_size", "(32, 16, 1)"},
                   [&] { expect_attributed_visits<square>(c, {.work_group_size = 1}); });
  c.expect_refusal("a cap below it", {"max_work_group_size", "512"},
                   [&] { expect_attributed_visits<square>(c, {.ndrange = 9, .max_work_group_size = 1}); });
  if (c.fit({32, 16, 1}).count() == 512) {
    c.expect_equal(expect_attributed_visits<square>(c, {.ndrange = {101, 37}}).work_group_size, {32, 16, 1},
                   "the group size");
    c.expect_equal(expect_attributed_visits<square>(c, {.num_groups = 3}).work_group_size, {32, 16, 1},
                   "the default group size");
  }
  if (c.fit(1024) == 1024) expect_attributed_visits<largest>(c, {.ndrange = 3001});
}

template <class B>
void a_size_bound_is_kept(context<B>& c) {
  static constexpr attributes bounded{.max_work_group_size = 48};
  const geometry chosen = expect_attributed_visits<bounded>(c, {.ndrange = 100 * c.limits().multiprocessors + 1});
  c.expect_at_most(chosen.work_group_size.count(), 48, "the group size");
  expect_attributed_visits<bounded>(c, {.ndrange = 101, .work_group_size = c.fit(48)});
  c.expect_refusal("a larger group", {"49", "48"},
                   [&] { expect_attributed_visits<bounded>(c, {.work_group_size = 49}); });
}

template <class B>
void a_bound_on_groups_is_kept(context<B>& c) {
  static constexpr attributes bounded{.max_num_groups = {5, 3}};
  const index3 size = c.fit({37, 3, 2});
  const geometry chosen = expect_attributed_visits<bounded>(c, {.ndrange = {5 * size.x, 3 * size.y, size.z}});
  c.expect(chosen.num_groups.x <= 5 && chosen.num_groups.y <= 3 && chosen.num_groups.z == 1,
           "auto-sizing keeps the bound");
  c.expect_refusal("more groups", {"max_num_groups", "6", "5"},
                   [&] { expect_attributed_visits<bounded>(c, {.num_groups = 6}); });
  c.expect_refusal("a second group in z", {"max_num_groups"},
                   [&] { expect_attributed_visits<bounded>(c, {.num_groups = {1, 1, 2}}); });
  c.expect_refusal("a range that no size covers", {"max_num_groups"},
                   [&] { expect_attributed_visits<bounded>(c, {.ndrange = std::int64_t{1} << 40}); });
}

template <class B>
void ids_come_in_any_integer_type(context<B>& c) {
  auto out = c.zeros(101);
  const auto kernel = KI_LAMBDA(item_t<B> item, view<cell> result) {
    const basic_index3<int> id = item.template global_id<int>();
    const basic_index3<std::uint8_t> all = item.template ndrange<std::uint8_t>();
    KI_ASSERT(id.y == 0);
    if (id.x == 77) KI_PRINTF("%s %d %lld %.2f\n", "item", id.x, id.x * 1'000'000'000LL, id.x / 4.0);
    if (id.x < all.x)
      result[id.x] =
          item.template group_id<short>().x * item.template local_size<short>().x + item.template local_id<short>().x;
  };
  const std::string printed = printed_by([&] {
    c.launch({.ndrange = 101}, named("ids {%s} \"quoted\"", kernel), out);
    synchronize(c.be);
  });
  c.expect_same(c.read(out), sequence(101), "the ids");
  c.note("a kernel printed \"" + printed + '"');
  c.expect(printed.find("item 77 77000000000 19.25\n") != std::string::npos,
           "\"item 77 77000000000 19.25\" is on standard output after a wait");
}

/// The standard functions that a kernel may call.
struct standard_math {
  static constexpr int functions = 47;

  template <WorkItem Item, class T>
  KI_FUNCTION void operator()(Item /*item*/, view<T> out, T x, T y) const {
    evaluate(out.data(), x, y);
  }

  template <class T>
  KI_FUNCTION static void evaluate(T* out, T x, T y) {
    // From the arguments, so that no call is folded.
    const T one = std::ceil(x);
    const T tie = y - one / 4;
    const T nan = std::sqrt(-x);
    const T tiny = one * std::numeric_limits<T>::epsilon();
    const T values[functions] = {std::abs(-x),
                                 std::fabs(-x),
                                 std::min(x, y),
                                 std::max(x, y),
                                 std::fmin(x, y),
                                 std::fmax(x, y),
                                 std::fma(x, y, x),
                                 std::fmod(y, 2 * x),
                                 std::remainder(y, 2 * x),
                                 std::copysign(x, -y),
                                 std::floor(-y),
                                 std::ceil(y),
                                 std::trunc(-y),
                                 std::round(y),
                                 std::rint(y),
                                 std::sqrt(y),
                                 std::cbrt(y),
                                 std::hypot(x, y),
                                 std::pow(y, x),
                                 std::exp(x),
                                 std::exp2(x),
                                 std::expm1(x),
                                 std::log(y),
                                 std::log2(y),
                                 std::log10(y),
                                 std::log1p(x),
                                 std::sin(x),
                                 std::cos(x),
                                 std::tan(x),
                                 std::asin(x),
                                 std::acos(x),
                                 std::atan(x),
                                 std::atan2(x, y),
                                 std::sinh(x),
                                 std::cosh(x),
                                 std::tanh(x),
                                 std::erf(x),
                                 std::erfc(x),
                                 std::tgamma(y),
                                 T(std::isnan(nan)),
                                 T(std::isinf(std::exp(y * 1000))),
                                 T(std::isfinite(y)),
                                 std::round(tie),
                                 std::rint(tie),
                                 std::fmin(x, nan) + std::fmin(nan, y),
                                 std::fmax(x, nan) + std::fmax(nan, y),
                                 std::fma(one + tiny, one - tiny, -one) / (tiny * tiny)};
    for (int i = 0; i < functions; ++i) out[i] = values[i];
  }
};

template <class T, class B>
void expect_math(context<B>& c, double tolerance) {
  auto out = allocate<T>(c.be, standard_math::functions);
  c.launch({}, standard_math{}, out, T(0.375), T(2.75));
  const std::vector<T> found = to_host(c.be, out);
  double wanted[standard_math::functions];
  standard_math::evaluate(wanted, 0.375, 2.75);
  for (int i = 0; i < standard_math::functions; ++i) {
    c.note("function " + std::to_string(i) + " of standard_math, on " + std::to_string(sizeof(T)) + " bytes");
    c.expect_near(found[i], wanted[i], tolerance, "its value");
  }
}

template <class B>
void standard_math_works(context<B>& c) {
  expect_math<float>(c, 1e-5);
  expect_math<double>(c, 1e-13);
}

enum class fault : std::uint8_t { none, exception, assertion, early_return };

/// The last work-items of the second group fail while the others wait at a barrier.
struct fail_in_group {
  struct count_on_exit {
    cell& count;
    KI_FUNCTION ~count_on_exit() { atomic_add(count, -1); }
  };

  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell> alive, fault kind) const {
    atomic_add(alive[0], 1);
    const count_on_exit leaving{alive[0]};
    const bool fails = item.group_id().x == 1 && item.local_id().x * 256 >= item.local_size().x * 200 - 255;
    if (fails && kind == fault::early_return) return;
    KI_ASSERT(!fails || kind != fault::assertion);
#ifndef KI_DEVICE_PASS
    if (fails && kind == fault::exception) throw invalid_launch("thrown by a kernel");
#endif
    item.barrier();
  }
};

template <class B>
void run_failing(context<B>& c, buffer<cell>& alive, fault kind) {
  c.launch({.num_groups = 3, .work_group_size = c.fit(256)}, fail_in_group{}, alive, kind);
  synchronize(c.be);
}

template <class B>
void exceptions_reach_the_caller(context<B>& c) {
  auto alive = c.zeros(1);
  c.expect_refusal("a kernel that throws", {"thrown by a kernel"}, [&] { run_failing(c, alive, fault::exception); });
  c.expect_backend_error("a failed assertion", {"KI_ASSERT", "kernel_rules.hpp"},
                         [&] { run_failing(c, alive, fault::assertion); });
  run_failing(c, alive, fault::none);
  c.expect_all(c.read(alive), 0, "the work-items that were never unwound");
}

template <class B>
void a_divergent_barrier_is_an_error(context<B>& c) {
  c.needs_groups_of(4);
  auto alive = c.zeros(1);
  c.expect_backend_error("a return before a barrier", {"barrier", "work-item"},
                         [&] { run_failing(c, alive, fault::early_return); });
  run_failing(c, alive, fault::none);
  c.expect_all(c.read(alive), 0, "the work-items that were never unwound");
}

struct hint_in_odd_items {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell> values) const {
    const std::int64_t id = item.global_id().x;
    const cell before = values[id];
    if (id % 2 == 1) load_now();
    values[id] = before + 1;
  }
};

template <class B>
void load_now_changes_no_result(context<B>& c) {
  const std::int64_t size = c.fit(256);
  auto values = c.zeros(3 * size);
  for (int round = 0; round < 2; ++round)
    c.launch({.num_groups = 3, .work_group_size = size}, hint_in_odd_items{}, values);
  c.expect_all(c.read(values), 2, "the values after two increments");
}

template <class B>
void add_kernel_rules(rule_list<B>& list) {
  KI_RULE(K1, a_required_size_is_used);
  KI_RULE(K2, a_size_bound_is_kept);
  KI_RULE(K3, a_bound_on_groups_is_kept);
  KI_RULE(K4, ids_come_in_any_integer_type);
  KI_RULE(K5, standard_math_works);
  KI_OPTIONAL_RULE(K6, HasFaultRecovery, exceptions_reach_the_caller)
  KI_OPTIONAL_RULE(K7, HasFaultRecovery, a_divergent_barrier_is_an_error)
  KI_RULE(K8, load_now_changes_no_result);
}

}  // namespace ki::conformance
