// Rules A: atomics.
#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <ki/conformance/kernels.hpp>
#include <limits>
#include <vector>

namespace ki::conformance {

/// Every operation, on nine values that all work-items of one group contend for.
struct contend {
  static constexpr int values = 9;

  template <WorkItem Item, class T>
  KI_FUNCTION void operator()(Item item, view<T> global, view<T> in_local, bool uses_local) const {
    const std::int64_t id = item.local_linear_id();
    for (int i = 0; id == 0 && i < values; ++i) in_local[i] = global[i];
    item.barrier();
    const view<T> shared = uses_local ? in_local : global;
    for (std::int64_t turn = id; turn < 1000; turn += item.local_linear_size()) update(shared, turn);
    item.barrier();
    for (int i = 0; id == 0 && i < values; ++i) atomic_ref<T>(global[i]).store(atomic_ref<T>(shared[i]).load());
  }

  template <class T>
  KI_FUNCTION static void update(view<T> shared, std::int64_t turn) {
    const auto at = [&](int i) { return atomic_ref<T>(shared[i]); };
    // Negative for the signed types, and past the sign bit for the unsigned ones.
    const auto spread = static_cast<T>(turn - 500);
    at(0).fetch_add(3, std::memory_order_relaxed);
    at(0) -= 1;
    at(1).fetch_min(spread, std::memory_order_acquire);
    at(2).fetch_max(spread, std::memory_order_release);
    atomic_add(shared[4], at(3).exchange(static_cast<T>(turn), std::memory_order_acq_rel));
    for (T seen = at(5).load(std::memory_order_relaxed); !at(5).compare_exchange_weak(seen, seen + 2);) {
    }
    if constexpr (std::integral<T>) {
      const auto bit = static_cast<T>(std::uint64_t{1} << turn % (8 * sizeof(T)));
      at(6) |= bit;
      at(7).fetch_and(static_cast<T>(~bit));
      at(8).fetch_xor(static_cast<T>(turn + 1));
    }
  }
};

template <class T, class B>
void expect_atomics(context<B>& c) {
  for (const bool uses_local : {false, true}) {
    auto values = to_device(c.be, std::vector<T>{0, 7, 7, 0, 0, 1, 0, 127, 0});
    c.launch({.work_group_size = c.fit(200)}, contend{}, values, local<T, contend::values>(), uses_local);
    const std::vector<T> found = to_host(c.be, values);
    c.note(c.last_note() + (uses_local ? ", on local memory" : ", on global memory") + ", with values of " +
           std::to_string(sizeof(T)) + " bytes");
    c.expect(found[0] == 2000, "adds and subtractions all count");
    c.expect(found[1] == (std::is_signed_v<T> ? static_cast<T>(-500) : 0), "fetch_min keeps the least");
    c.expect(found[2] == (std::is_signed_v<T> ? 499 : std::numeric_limits<T>::max()), "fetch_max keeps the greatest");
    c.expect(found[3] + found[4] == 499'500, "exchange loses no value");
    c.expect(found[5] == 2001, "compare-exchange succeeds once for each update");
    if constexpr (std::integral<T>) {
      c.expect(found[6] == static_cast<T>(-1) && found[7] == 0 && found[8] == 1000, "or, and and xor all count");
    }
  }
}

template <class B>
void integer_atomics_lose_nothing(context<B>& c) {
  expect_atomics<std::int32_t>(c);
  expect_atomics<std::uint32_t>(c);
  expect_atomics<std::int64_t>(c);
  expect_atomics<std::uint64_t>(c);
}

template <class B>
void float_atomics_lose_nothing(context<B>& c) {
  expect_atomics<float>(c);
  expect_atomics<double>(c);
  auto totals = to_device(c.be, std::vector<float>{0, 0});
  for_each(
      c.be, 65'536,
      KI_LAMBDA(point<1> i, view<float> shared) {
        atomic_add(shared[0], 1.0F);
        if (i % 1024 == 0) atomic_ref<float>(shared[1]).fetch_max(i == 4096 ? NAN : 1.0F);
      },
      totals);
  const std::vector<float> found = to_host(c.be, totals);
  c.expect_near(found[0], 65'536, 0, "65,536 atomic adds of 1.0f");
  c.expect(std::isnan(found[1]), "a NaN wins fetch_max");
}

template <class B>
void release_and_acquire_order_groups(context<B>& c) {
  const std::int64_t groups = 20 * c.limits().multiprocessors + 3;
  for (const bool uses_fences : {false, true}) {
    auto state = c.zeros(2);
    c.launch(
        {.num_groups = groups},
        KI_LAMBDA(item_t<B> item, view<cell> plain, view<cell> shared, bool fenced) {
          plain[item.group_id().x] = item.group_id().x + 1;
          if (fenced) atomic_fence(std::memory_order_release);
          const cell earlier =
              atomic_ref<cell>(shared[0]).fetch_add(1, fenced ? std::memory_order_relaxed : std::memory_order_acq_rel);
          if (earlier < plain.size() - 1) return;
          if (fenced) atomic_fence(std::memory_order_acquire);
          for (const cell value : plain.span()) shared[1] += value;
        },
        c.zeros(groups), state, uses_fences);
    c.expect_same(c.read(state), {groups, groups * (groups + 1) / 2},
                  "the arrivals, and the sum that the last group read");
  }
}

template <class B>
void add_atomic_rules(rule_list<B>& list) {
  KI_RULE(A1, integer_atomics_lose_nothing);
  KI_RULE(A2, float_atomics_lose_nothing);
  KI_RULE(A3, release_and_acquire_order_groups);
}

}  // namespace ki::conformance
