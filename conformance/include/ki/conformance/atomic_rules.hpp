// Rules A: atomics.
#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <ki/conformance/kernels.hpp>
#include <limits>
#include <vector>

namespace ki::conformance {

/// Every operation, on nine values that all work-items contend for. In local memory it takes one group.
struct contend {
  static constexpr int values = 9;
  static constexpr int answers = 10;
  /// It needs both halves of a `T`, and as a `double` it is no `float`.
  template <class T>
  static constexpr cell wide = (cell{1} << 5 * sizeof(T)) + 1;

  template <WorkItem Item, class T>
  KI_FUNCTION void operator()(Item item, view<T> global, view<T> in_local, view<cell> answered, bool uses_local) const {
    const std::int64_t id = item.global_id().x;
    const bool stages = uses_local && id == 0;
    for (int i = 0; stages && i < values; ++i) in_local[i] = global[i];
    item.barrier();
    const view<T> shared = uses_local ? in_local : global;
    for (std::int64_t turn = id; turn < 1000; turn += item.global_size().x) update(shared, turn);
    item.barrier();
    for (int i = 0; stages && i < values; ++i) atomic_ref<T>(global[i]).store(atomic_ref<T>(shared[i]).load());
    if (id == 0) ask(atomic_ref<T>(shared[values]), answered.data());
  }

  /// What operations return, on a tenth value that no other work-item touches.
  template <class T>
  KI_FUNCTION static void ask(atomic_ref<T> own, cell* answer) {
    constexpr auto big = static_cast<T>(wide<T>);
    own.store(big);
    answer[0] = static_cast<cell>(own.fetch_add(big));
    answer[1] = static_cast<cell>(own.fetch_max(3 * big));
    answer[2] = static_cast<cell>(own.fetch_min(big));
    T expected = 1;
    answer[3] = own.compare_exchange_strong(expected, 0);
    answer[4] = static_cast<cell>(expected);
    answer[5] = own.compare_exchange_strong(expected, 4 * big);
    answer[6] = static_cast<cell>(own.exchange(6));
    if constexpr (std::integral<T>) {
      answer[7] = static_cast<cell>(own.fetch_or(9));
      answer[8] = static_cast<cell>(own.fetch_and(5));
      answer[9] = static_cast<cell>(own.fetch_xor(1));
    } else {
      own.fetch_min(NAN);
      answer[7] = std::isnan(own.fetch_min(1));
      answer[8] = std::isnan(own.fetch_max(1));
      expected = own.load();
      answer[9] = std::isnan(expected) && own.compare_exchange_strong(expected, 0);
    }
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
    auto values = to_device(c.be, std::vector<T>{0, 7, 7, 0, 0, 1, 0, 127, 0, 0});
    auto answers = c.zeros(contend::answers);
    c.launch({.num_groups = uses_local ? 1 : 3, .work_group_size = c.fit(200)}, contend{}, values,
             local<T, contend::values + 1>(), answers, uses_local);
    const std::vector<T> found = to_host(c.be, values);
    c.note(c.last_note() + (uses_local ? ", on local memory" : ", on global memory") + ", with values of " +
           std::to_string(sizeof(T)) + " bytes");
    c.expect(found[0] == 2000, "adds and subtractions all count");
    c.expect(found[1] == (std::is_signed_v<T> ? static_cast<T>(-500) : 0), "fetch_min keeps the least");
    c.expect(found[2] == (std::is_signed_v<T> ? 499 : std::numeric_limits<T>::max()), "fetch_max keeps the greatest");
    c.expect(found[3] + found[4] == 499'500, "exchange loses no value");
    c.expect(found[5] == 2001, "compare-exchange succeeds once for each update");
    const std::vector<cell> answered = c.read(answers);
    constexpr cell big = contend::wide<T>;
    c.expect_same({answered.begin(), answered.begin() + 7}, {big, 2 * big, 3 * big, 0, big, 1, 4 * big},
                  "the answers of add, max, min, a compare-exchange that fails, its expected value, a retry, exchange");
    const std::vector<cell> rest(answered.begin() + 7, answered.end());
    if constexpr (std::integral<T>) {
      c.expect_same(rest, {6, 15, 5}, "the answers of or, and and xor");
      c.expect(found[6] == static_cast<T>(-1) && found[7] == 0 && found[8] == 1000, "or, and and xor all count");
    } else {
      c.expect_all(rest, 1, "whether a NaN wins fetch_min, stays, and can be replaced by compare-exchange");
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

enum class ordered_by : std::uint8_t { update, fences, store_and_load, compare_exchange };

/// Each group writes a plain value and releases it. The last to arrive acquires them all.
struct sum_released_values {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell> plain, view<cell> flags, view<cell> state, ordered_by how) const {
    const std::int64_t group = item.group_id().x;
    plain[group] = group + 1;
    if (how == ordered_by::fences) atomic_fence(std::memory_order_release);
    if (how == ordered_by::store_and_load) atomic_ref<cell>(flags[group]).store(1, std::memory_order_release);
    if (how == ordered_by::compare_exchange) advance(flags[group], 0, std::memory_order_release);
    const auto order = how == ordered_by::update ? std::memory_order_acq_rel : std::memory_order_relaxed;
    if (atomic_ref<cell>(state[0]).fetch_add(1, order) < plain.size() - 1) return;

    if (how == ordered_by::fences) atomic_fence(std::memory_order_acquire);
    for (std::int64_t i = 0; i < plain.size(); ++i) {
      // Every group has set its flag, so these waits end.
      while (how == ordered_by::store_and_load && atomic_ref<cell>(flags[i]).load(std::memory_order_acquire) == 0) {
      }
      while (how == ordered_by::compare_exchange && !advance(flags[i], 1, std::memory_order_acquire)) {
      }
      state[1] += plain[i];
    }
  }

  KI_FUNCTION static bool advance(cell& flag, cell from, std::memory_order order) {
    return atomic_ref<cell>(flag).compare_exchange_strong(from, from + 1, order);
  }
};

template <class B>
void release_and_acquire_order_groups(context<B>& c) {
  const std::int64_t groups = 20 * c.limits().multiprocessors + 3;
  const auto expect_ordered = [&](ordered_by how, const char* means) {
    auto state = c.zeros(2);
    c.launch({.num_groups = groups}, sum_released_values{}, c.zeros(groups), c.zeros(groups), state, how);
    c.note(c.last_note() + ", ordered by " + means);
    c.expect_same(c.read(state), {groups, groups * (groups + 1) / 2},
                  "the arrivals, and the sum that the last group read");
  };
  expect_ordered(ordered_by::update, "fetch_add");
  expect_ordered(ordered_by::fences, "fences");
  expect_ordered(ordered_by::store_and_load, "store and load");
  expect_ordered(ordered_by::compare_exchange, "compare-exchange");
}

template <class B>
void add_atomic_rules(rule_list<B>& list) {
  KI_RULE(A1, integer_atomics_lose_nothing);
  KI_RULE(A2, float_atomics_lose_nothing);
  KI_RULE(A3, release_and_acquire_order_groups);
}

}  // namespace ki::conformance
