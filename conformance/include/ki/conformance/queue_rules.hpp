// Rules Q: the order of a queue, host threads, further queues and events.
#pragma once

#include <chrono>
#include <cstdint>
#include <ki/conformance/kernels.hpp>
#include <numeric>
#include <vector>

namespace ki::conformance {

/// Random operations on three buffers, with no wait between them, beside a serial model.
template <class B>
void expect_serial_order(context<B>& c, int operations) {
  constexpr std::int64_t most = 4099;
  std::vector<std::vector<cell>> model(3, sequence(most));
  buffer<cell> buffers[] = {c.counting(most), c.counting(most), c.counting(most)};
  for (int step = 0; step < operations; ++step) {
    const std::int64_t to = c.random(0, 2);
    const std::int64_t from = c.random(0, 2);
    const std::int64_t count = c.random(1, c.random(0, 3) == 0 ? most : 70);
    const view<cell> out = buffers[to].subview(count);
    const view<cell> in = buffers[from].subview(count);
    const std::vector<cell> source(model[from].begin(), model[from].begin() + count);
    const std::int64_t kind = c.random(0, 9);
    if (kind == 0) {
      ki::copy(c.be, out, in);
      for (std::int64_t i = 0; i < count; ++i) model[to][i] = source[i];
    } else if (kind == 1) {
      ki::fill(c.be, out.subview(1), step);
      model[to][0] = step;
    } else if (kind == 2) {
      auto sum = allocate<cell>(c.be, 1);
      reduce_into(c.be, sum, count, cell{0}, plus{}, element{}, view<const cell>(in));
      apply_affine(c.be, out.subview(1), sum.view(), 1, 0);
      model[to][0] = affine::model(std::accumulate(source.begin(), source.end(), cell{0}), 1, 0);
    } else {
      apply_affine(c.be, out, in, kind, step);
      for (std::int64_t i = 0; i < count; ++i) model[to][i] = affine::model(source[i], kind, step);
    }
  }
  for (int i = 0; i < 3; ++i)
    c.expect_same(c.read(buffers[i]), model[i], "a buffer after random kernels, copies, fills and reductions");
}

template <class B>
void work_runs_in_queue_order(context<B>& c) {
  expect_serial_order(c, 400);
}

template <class B>
void a_long_soak_keeps_order_slow(context<B>& c) {
  expect_serial_order(c, 200'000);
}

template <class B>
void a_wait_covers_all_earlier_work(context<B>& c) {
  auto late = c.zeros(101);
  std::vector<cell> host(101, -1);
  c.launch({}, write_late{}, late, cell{7});
  c.be.copy(host.data(), late.data(), host.size() * sizeof(cell));
  synchronize(c.be);
  c.expect_all(host, 7, "host memory after the backend's own copy and a wait");
}

template <class B>
void host_threads_lose_no_launch(context<B>& c) {
  auto total = c.zeros(1);
  const view<cell> shared = total.view();
  trial::on_threads(64, [&](int /*thread*/) {
    for (int i = 0; i < 1000; ++i)
      launch(c.be, {.ndrange = 1, .max_work_group_size = 1}, add_atomically{}, shared, cell{1});
  });
  c.expect_all(c.read(total), 64'000, "the launches of 64 threads that ran");
}

template <class B>
void events_order_queues(context<B>& c) {
  for (const priority urgency : {priority::low, priority::normal, priority::high}) {
    const B other = new_queue(c.be, urgency);
    auto produced = c.zeros(101);
    auto consumed = allocate<cell>(other, 101);
    ki::fill(other, consumed, 0);
    c.launch({}, write_late{}, produced, cell{7});
    wait_for(other, record_event(c.be));
    apply_affine(other, consumed.view(), produced.view(), 1, 0);
    c.expect_all(to_host(other, consumed), 7, "what a second queue read after waiting for an event");
  }
}

template <class B>
void events_wait_and_measure(context<B>& c) {
  const B other = new_queue(c.be);
  auto late = c.zeros(101);
  const auto before = std::chrono::steady_clock::now();
  const auto start = record_event(c.be);
  c.launch({}, write_late{}, late, cell{7});
  const auto end = record_event(c.be);
  end.synchronize();
  c.expect_all(to_host(other, late), 7, "what a second queue read after the host waited for an event");
  const std::chrono::duration<double> measured = end.since(start);
  c.expect(measured.count() > 0 && measured <= 2 * (std::chrono::steady_clock::now() - before),
           "the time between two events is positive, and no more than the host saw pass");
}

template <class B>
void a_free_waits_for_every_queue(context<B>& c) {
  const B other = new_queue(c.be);
  c.expect(!(other == c.be) && B(c.be) == c.be, "handles are equal just when they share a queue");
  auto result = allocate<cell>(c.be, 1009);
  {
    auto dropped = c.counting(1009);
    launch(other, {}, write_late{}, result, cell{0});
    ki::copy(other, result, dropped);
  }
  const auto successor = full<cell>(c.be, -9, 1009);
  c.expect_all(c.read(successor), -9, "the next allocation");
  c.expect_same(to_host(other, result), sequence(1009),
                "a copy, on another queue, of a buffer that was dropped meanwhile");
}

template <class B>
void add_queue_rules(rule_list<B>& list) {
  KI_RULE(Q1, work_runs_in_queue_order);
  KI_RULE(Q2, a_wait_covers_all_earlier_work);
  KI_RULE(Q3, host_threads_lose_no_launch);
  KI_RULE(Q4, events_order_queues);
  KI_RULE(Q5, events_wait_and_measure);
  KI_OPTIONAL_RULE(Q6, HasQueues, a_free_waits_for_every_queue)
  KI_RULE(Q7, a_long_soak_keeps_order_slow);
}

}  // namespace ki::conformance
