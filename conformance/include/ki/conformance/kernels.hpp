// Kernels and checks that several groups of rules share.
#pragma once

#include <cstdint>
#include <ki/conformance/harness.hpp>

namespace ki::conformance {

/// out[i] = in[i] * factor + shift. Two of these do not commute, so they show their order.
struct affine {
  KI_FUNCTION void operator()(point<1> i, view<cell> out, view<const cell> in, cell factor, cell shift) const {
    out[i] = model(in[i], factor, shift);
  }
  KI_FUNCTION static cell model(cell value, cell factor, cell shift) { return (value * factor + shift) % 1'000'003; }
};

template <class B>
void apply_affine(const B& be, view<cell> out, view<const cell> in, cell factor, cell shift) {
  for_each(be, out.range(), affine{}, out, in, factor, shift);
}

/// Adds `amount` to the first element, once for each work-item.
struct add_atomically {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item /*item*/, view<cell> total, cell amount) const {
    atomic_add(total[0], amount);
  }
};

/// Keeps a queue busy for a while, and then writes `value` to every element.
struct write_late {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item /*item*/, view<cell> out, cell value) const {
    for (int turn = 0; turn < 20'000; ++turn) atomic_ref<cell>(out[0]).exchange(-turn, std::memory_order_relaxed);
    for (std::int64_t i = 0; i < out.size(); ++i) out[i] = value;
  }
};

struct element {
  KI_FUNCTION cell operator()(point<1> i, view<const cell> values) const { return values[i]; }
};

/// Counts each work-item at its global id, plus 1 if it is in range, 1,000 if not, and 1,000,000 if
/// its ids do not agree with each other or with the geometry.
struct count_visit {
  template <WorkItem Item>
  KI_FUNCTION void operator()(Item item, view<cell, 3> counts, view<cell> strays, geometry planned) const {
    const index3 id = item.global_id();
    const index3 local = item.local_id();
    const index3 size = item.local_size();
    bool agrees = size == planned.work_group_size && item.num_groups() == planned.num_groups &&
                  item.ndrange() == planned.ndrange &&
                  item.local_linear_id() == (local.z * size.y + local.y) * size.x + local.x;
    for (int axis = 0; axis < 3; ++axis) {
      agrees = agrees && local[axis] >= 0 && local[axis] < size[axis] &&
               id[axis] == item.group_id()[axis] * size[axis] + local[axis] &&
               item.global_size()[axis] == planned.num_groups[axis] * size[axis];
    }
    const point<3> at(id.x, id.y, id.z);
    atomic_add(counts.range().contains(at) ? counts[at] : strays[0], !agrees ? 1'000'000 : item.in_range() ? 1 : 1000);
  }
};

/// Launches, and checks that every work-item ran once, with the right ids, and that no other did.
template <class B, class K = count_visit>
geometry expect_visits(context<B>& c, const launch_options& options, const K& kernel = {}) {
  c.note("plan with " + to_string(options));
  const geometry planned = plan(c.be, options, kernel, view<cell, 3>(), view<cell>(), geometry{});
  index3 all;
  for (int axis = 0; axis < 3; ++axis) all[axis] = planned.num_groups[axis] * planned.work_group_size[axis];
  auto counts = c.zeros(all.x, all.y, all.z);
  auto strays = c.zeros(1);
  c.expect(c.launch(options, kernel, counts, strays, planned) == planned, "launch uses the geometry that plan gives");
  const index3 wanted = options.ndrange ? *options.ndrange : all;
  c.expect(wanted.count() == 0 || (all.x >= wanted.x && all.y >= wanted.y && all.z >= wanted.z),
           "the groups cover the range");
  c.expect_each(
      c.read(counts),
      [&](std::int64_t i) {
        return i % all.x < wanted.x && i / all.x % all.y < wanted.y && i / all.x / all.y < wanted.z ? 1 : 1000;
      },
      "visits by global id (1 each in range, 1000 in the padding, 1000000 with ids that disagree)");
  c.expect_all(c.read(strays), 0, "visits with ids outside the launch");
  return planned;
}

/// x -> a x + b. Composing them is associative but not commutative; it spans several words.
struct linear_map {
  std::uint32_t a;
  std::uint32_t b;
  std::uint16_t terms;

  KI_FUNCTION static linear_map of(std::int64_t i) {
    return {static_cast<std::uint32_t>(2 * i + 3), static_cast<std::uint32_t>(i * 7 + 1), 1};
  }
  KI_FUNCTION cell digest() const { return (cell{a} * 31 + b) * 65536 + terms; }
};

struct compose {
  KI_FUNCTION linear_map operator()(const linear_map& first, const linear_map& second) const {
    return {first.a * second.a, first.b * second.a + second.b, static_cast<std::uint16_t>(first.terms + second.terms)};
  }
};

/// `start` followed by the maps from `begin` up to `end`.
inline linear_map composed(linear_map start, std::int64_t begin, std::int64_t end) {
  for (std::int64_t i = begin; i < end; ++i) start = compose{}(start, linear_map::of(i));
  return start;
}

inline constexpr linear_map identity_map{1, 0, 0};

}  // namespace ki::conformance
