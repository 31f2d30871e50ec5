// Rules C: capture, replay, update and repeat.
#pragma once

#include <cstdint>
#include <ki/conformance/kernels.hpp>
#include <vector>

namespace ki::conformance {

template <class B>
void a_capture_runs_only_when_replayed(context<B>& c) {
  auto total = c.zeros(1);
  cell amount = 7;
  const auto step = capture(c.be, [&] {
    c.launch({.num_groups = 3}, add_atomically{}, total, amount);
    amount = 100;
    c.launch({}, add_atomically{}, total, amount);
  });
  amount = 0;
  c.expect_all(c.read(total), amount, "the work done by a capture");
  for (int i = 0; i < 3; ++i) step.replay();
  capture(c.be, [] {}).replay();
  capture(c.be, [&] { step.replay(); }).replay();
  c.expect_all(c.read(total), cell{4} * 121, "the work done by three replays, an empty graph, and a graph of a replay");
}

template <class B>
void every_operation_can_be_recorded(context<B>& c) {
  constexpr std::int64_t count = 10'007;
  auto values = c.zeros(count);
  auto sums = c.zeros(count);
  auto results = c.zeros(2);
  const auto step = capture(c.be, [&] {
    auto temporary = ones<cell>(c.be, count);
    // A kernel that nothing has launched before.
    for_each(
        c.be, count, KI_LAMBDA(point<1> i, view<cell> out, view<const cell> in) { out[i] += in[i]; }, temporary,
        values);
    ki::copy(c.be, values, temporary);
    exclusive_scan(c.be, with_total(sums, results.subview(1)), count, cell{0}, plus{}, element{}, values);
    reduce_into(c.be, results.subview(interval{1, 2}), count, cell{0}, plus{}, element{}, sums);
  });
  // It would take the temporary's memory, had the graph let that go.
  const auto bystander = full<cell>(c.be, -9, count);
  for (cell replays = 1; replays <= 3; ++replays) {
    step.replay();
    c.expect_same(c.read(results), {replays * count, replays * count * (count - 1) / 2},
                  "the scan's total and the sum of its prefixes");
  }
  c.expect_all(c.read(bystander), -9, "a buffer allocated after the capture");
}

template <class B>
void an_update_replaces_the_work(context<B>& c) {
  auto values = c.zeros(1009);
  std::vector<cell> model(1009);
  const auto work = [&](std::int64_t count, cell shift, int launches) {
    return [&c, part = values.subview(count), shift, launches] {
      for (int i = 0; i < launches; ++i) apply_affine(c.be, part, part, 3, shift + i);
    };
  };
  auto step = capture(c.be, work(1, 0, 2));
  for (int round = 0; round < 12; ++round) {
    const std::int64_t count = round % 2 == 0 ? 1009 : c.random(1, 1009);
    const int launches = 2 + round / 4;
    step.update(work(count, round, launches));
    step.replay();
    for (std::int64_t i = 0; i < count * launches; ++i)
      model[i % count] = affine::model(model[i % count], 3, round + i / count);
  }
  c.expect_same(c.read(values), model, "the values after updates of scalars, sizes and the number of launches");

  // Each replay is still queued when the next update changes its kernel, and its copy's size and both ends.
  auto source = c.zeros(9);
  auto copied = c.zeros(9);
  for (std::int64_t i = 0; i < 3; ++i) {
    const interval part{i * i, (i + 1) * (i + 1)};
    step.update([&] {
      if (i == 1) apply_affine(c.be, source.view(), source.view(), 3, 4);
      if (i != 1) fill(c.be, source, i + 1);
      ki::copy(c.be, copied.subview(part), source.subview(part));
    });
    step.replay();
  }
  const cell second = affine::model(1, 3, 4);
  c.expect_same(c.read(copied), {1, second, second, second, 3, 3, 3, 3, 3},
                "the values after updates of kernels and copies");
}

template <class B>
void a_failed_capture_leaves_all_usable(context<B>& c) {
  auto total = c.zeros(1);
  auto step = capture(c.be, [&] { c.launch({}, add_atomically{}, total, cell{1}); });
  const auto refused = [&](const char* what, const char* word, const std::function<void()>& action) {
    c.expect_refusal(what, {word}, [&] {
      step.update([&] {
        c.launch({}, add_atomically{}, total, cell{1000});
        action();
      });
    });
  };
  refused("a wait", "capture", [&] { synchronize(c.be); });
  refused("a copy to the host", "capture", [&] { c.read(total); });
  refused("a copy from the host", "capture", [&] { ki::copy(c.be, total, sequence(1)); });
  refused("a reduction to the host", "capture",
          [&] { reduce(c.be, 1, cell{0}, plus{}, element{}, std::as_const(total)); });
  refused("an event", "capture", [&] { record_event(c.be); });
  refused("a bad launch", "ndrange", [&] { c.launch({.ndrange = -1}, add_atomically{}, total, cell{1}); });
  step.replay();
  c.launch({}, add_atomically{}, total, cell{10});
  c.expect_all(c.read(total), 11, "the work of the graph as it was, and of one more launch");
}

template <class B>
void a_capture_leaves_others_alone(context<B>& c) {
  auto total = c.zeros(1);
  synchronize(c.be);
  const B other = new_queue(c.be);
  const auto add_and_wait = [&](const B& be, cell amount) {
    launch(be, {}, add_atomically{}, total, amount);
    synchronize(be);
  };
  const auto step = capture(c.be, [&] {
    c.launch({}, add_atomically{}, total, cell{100});
    trial::on_threads(1, [&](int /*thread*/) { add_and_wait(c.be, 1); });
    if (HasQueues<B>) add_and_wait(other, 10);
  });
  const cell others = HasQueues<B> ? 11 : 1;
  c.expect_all(c.read(total), others, "the work of another thread and another queue during a capture");
  step.replay();
  c.expect_all(c.read(total), 100 + others, "that work and one replay");
}

/// Each point reads one far away, so a missing barrier between stages shows.
struct mirror_stage {
  KI_FUNCTION void operator()(point<1> i, view<cell> out, view<const cell> in, std::int64_t step) const {
    out[i] = affine::model(in[in.size() - 1 - i], 3, step);
  }
};

struct rows_stage {
  KI_FUNCTION void operator()(point<2> at, view<cell> out, view<const cell> in) const {
    const std::int64_t i = (at[1] + 1) * 3 + at[0];
    out[i] = affine::model(in[(i + in.size() / 2) % in.size()], 5, 1);
  }
};

template <class B, class Step>
void expect_repeat(context<B>& c, repeat_strategy how, std::int64_t count, std::int64_t steps, Step step_argument,
                   bool recorded = false) {
  c.note("repeat with strategy " + std::to_string(static_cast<int>(how)) + ", " + std::to_string(steps) + " steps of " +
         std::to_string(count) + " points");
  auto a = c.counting(count);
  auto b = c.zeros(count);
  const range<2> rows{3, interval{-1, count / 3 - 1}};
  const auto work = [&] {
    repeat(c.be, how, steps, stage(count, mirror_stage{}, b, a, step_argument), stage(rows, rows_stage{}, a, b));
  };
  if (recorded) {
    const auto loop = capture(c.be, work);
    c.expect_same(c.read(a), sequence(count), "the values before the replay");
    loop.replay();
  } else {
    work();
  }
  std::vector<cell> model_a = sequence(count);
  std::vector<cell> model_b = model_a;
  for (std::int64_t step = 0; step < steps; ++step) {
    const std::int64_t shift = std::same_as<Step, cell> ? 0 : step;
    for (std::int64_t i = 0; i < count; ++i) model_b[i] = affine::model(model_a[count - 1 - i], 3, shift);
    for (std::int64_t i = 0; i < rows.size(); ++i) model_a[i] = affine::model(model_b[(i + count / 2) % count], 5, 1);
  }
  c.expect_same(c.read(a), model_a, "the values after the loop");
}

struct count_from {
  KI_FUNCTION void operator()(point<1> i, view<cell> counts, std::int64_t first) const {
    if (i[0] >= first && i[0] - first < counts.size()) ++counts[i[0] - first];
  }
};

template <class B>
void expect_repeat_far_out(context<B>& c, repeat_strategy how, std::int64_t first) {
  c.note("repeat with strategy " + std::to_string(static_cast<int>(how)) + " from " + std::to_string(first));
  auto counts = c.zeros(10);
  repeat(c.be, how, 3, stage(interval{first, first + 10}, count_from{}, counts, first));
  c.expect_all(c.read(counts), cell{3}, "the visits to each point");
}

inline constexpr repeat_strategy all_strategies[] = {repeat_strategy::automatic, repeat_strategy::loop,
                                                     repeat_strategy::one_group, repeat_strategy::resident,
                                                     repeat_strategy::graph};

template <class B>
void repeat_equals_a_loop(context<B>& c) {
  for (const repeat_strategy how : all_strategies) {
    expect_repeat(c, how, 2, 3, cell{0});
    expect_repeat(c, how, 101, 0, cell{0});
    expect_repeat(c, how, 1009, 37, cell{0});
    expect_repeat(c, how, c.limits().lockstep_width == 1 ? 20'011 : 1100 * c.limits().multiprocessors, 3, cell{0});
    for (const std::int64_t first : {std::int64_t{INT32_MIN}, std::int64_t{INT32_MAX} - 4})
      expect_repeat_far_out(c, how, first);
  }
  expect_repeat(c, repeat_strategy::automatic, 5003, 400, cell{0});
  c.expect_refusal("a negative count", {"-1"}, [&] { expect_repeat(c, repeat_strategy::automatic, 9, -1, cell{0}); });
}

template <class B>
void stages_learn_the_step_and_can_be_recorded(context<B>& c) {
  for (const repeat_strategy how : all_strategies) {
    expect_repeat(c, how, 5003, 37, step_number);
    expect_repeat(c, how, 101, 5, step_number, true);
  }
}

template <class B>
void add_graph_rules(rule_list<B>& list) {
  KI_RULE(C1, a_capture_runs_only_when_replayed);
  KI_RULE(C2, every_operation_can_be_recorded);
  KI_RULE(C3, an_update_replaces_the_work);
  KI_RULE(C4, a_failed_capture_leaves_all_usable);
  KI_RULE(C5, a_capture_leaves_others_alone);
  KI_RULE(C6, repeat_equals_a_loop);
  KI_RULE(C7, stages_learn_the_step_and_can_be_recorded);
}

}  // namespace ki::conformance
