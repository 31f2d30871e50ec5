// Rules M: buffers, copies, and memory that the host shares.
#pragma once

#include <cstdint>
#include <ki/conformance/kernels.hpp>
#include <span>
#include <vector>

namespace ki::conformance {

template <class B>
void copies_move_exactly_their_bytes(context<B>& c) {
  constexpr std::int64_t guard = 67;
  for (const std::int64_t count : {1, 3, 17, 1021, 65'537, 1'000'003}) {
    c.note("copies of " + std::to_string(count) + " bytes");
    std::vector<std::uint8_t> sent(static_cast<std::size_t>(count));
    for (std::uint8_t& byte : sent) byte = static_cast<std::uint8_t>(c.random(1, 200));
    const auto source = to_device(c.be, sent);
    auto target = to_device(c.be, std::vector<std::uint8_t>(sent.size() + 2 * guard, 222));
    ki::copy(c.be, target.subview(interval{guard, guard + count}), source);
    const std::vector<std::uint8_t> back = to_host(c.be, target);
    c.expect_each(
        {back.begin(), back.end()},
        [&](std::int64_t i) { return i < guard || i >= guard + count ? 222 : sent[i - guard]; },
        "the bytes of the destination, with 222 in the guard cells");
  }
}

template <class B>
void allocations_are_aligned_and_apart(context<B>& c) {
  std::vector<buffer<cell>> buffers;
  for (cell i = 0; i < 40; ++i) {
    buffers.push_back(full<cell>(c.be, i, c.random(1, 300)));
    c.expect_equal(static_cast<cell>(reinterpret_cast<std::uintptr_t>(buffers.back().data()) % allocation_alignment), 0,
                   "an allocation's address modulo 128");
  }
  for (std::size_t i = 0; i < buffers.size(); ++i)
    c.expect_all(c.read(buffers[i]), static_cast<cell>(i), "a buffer among others");
}

template <class B>
void fills_set_their_elements_only(context<B>& c) {
  c.expect_all(c.read(c.zeros(1009)), 0, "zeros");
  auto box = ones<cell>(c.be, 13, 7, 5);
  ki::fill(c.be, box.subview({interval{2, 11}, interval{1, 6}, interval{3, 4}}), 9);
  c.expect_each(
      c.read(box),
      [](std::int64_t i) {
        return i % 13 >= 2 && i % 13 < 11 && i / 13 % 7 >= 1 && i / 13 % 7 < 6 && i / 91 == 3 ? 9 : 1;
      },
      "ones with a sub-view filled");
}

template <class B>
void subviews_copy_even_when_they_overlap(context<B>& c) {
  for (int round = 0; round < 30; ++round) {
    std::vector<cell> model = sequence(std::int64_t{11} * 7 * 5);
    const range<3> whole{interval{-1, 10}, interval{-2, 5}, 5};
    auto box = to_device(c.be, model, whole);
    point<3> extents;
    point<3> from;
    point<3> to;
    for (int axis = 0; axis < 3; ++axis) {
      extents[axis] = round % 3 == 0 && axis < 2 ? whole.extent(axis) : c.random(1, whole.extent(axis));
      from[axis] = c.random(whole.lower()[axis], whole.upper()[axis] - extents[axis]);
      to[axis] = c.random(whole.lower()[axis], whole.upper()[axis] - extents[axis]);
    }
    c.note("a copy of " + to_string(extents) + " elements from " + to_string(from) + " to " + to_string(to));
    const std::vector<cell> moved = c.read(box.subview({from, from + extents}));
    ki::copy(c.be, box.subview({to, to + extents}), box.subview({from, from + extents}));
    const std::vector<cell> before = model;
    std::vector<cell> wanted;
    for (std::int64_t i = 0; i < extents[0] * extents[1] * extents[2]; ++i) {
      const point<3> offset(i % extents[0], i / extents[0] % extents[1], i / extents[0] / extents[1]);
      wanted.push_back(wrap(before.data(), whole)[from + offset]);
      wrap(model.data(), whole)[to + offset] = wanted.back();
    }
    c.expect_same(moved, wanted, "a sub-view read to the host");
    c.expect_same(c.read(box), model, "the buffer after the copy");
  }
}

template <class B>
void bad_memory_requests_are_refused(context<B>& c) {
  auto five = c.counting(5);
  auto wide = c.zeros(3, 2, 1);
  auto tall = c.zeros(2, 3, 1);
  c.expect_refusal("a copy of 7 elements into 5", {"5", "7"}, [&] { ki::copy(c.be, five, sequence(7)); });
  c.expect_refusal("a copy between unequal extents", {"equal"}, [&] { ki::copy(c.be, wide, tall); });
  c.expect_refusal("a negative extent", {"-3"}, [&] { allocate<cell>(c.be, -3); });
  c.expect_refusal("a size that overflows", {"address"}, [&] { allocate<cell>(c.be, INT64_MAX / 2); });
  c.expect_refusal("a sub-view that sticks out", {"[2, 6)"}, [&] { five.subview(interval{2, 6}); });
  device_id other = five.device();
  other.index += 1000;
  for (const device_id owner : {device_id{"another", 0}, other}) {
    buffer<cell> foreign(five.storage(), five.range(), owner);
    c.expect_refusal("a launch with a foreign buffer", {to_string(owner)},
                     [&] { c.launch({}, add_atomically{}, foreign, cell{1}); });
    c.expect_refusal("a copy with a foreign buffer", {to_string(owner)}, [&] { c.read(foreign); });
  }
  c.expect_same(c.read(five), sequence(5), "a buffer after refused calls");
}

template <class B>
void running_out_of_memory_is_an_error(context<B>& c) {
  auto kept = c.counting(100);
  c.expect_backend_error("an allocation of 4 PiB", {"memory"}, [&] { allocate<cell>(c.be, std::int64_t{1} << 49); });
  c.expect_same(c.read(kept), sequence(100), "a buffer from before");
  c.expect_all(c.read(c.zeros(100)), 0, "a buffer from after");
}

template <class B>
void buffers_may_go_early_or_stay_late(context<B>& c) {
  auto result = c.zeros(1009);
  {
    auto dropped = to_device(c.be, std::vector<cell>(1009, 7));
    c.launch({}, write_late{}, result, cell{0});
    ki::copy(c.be, result, dropped);
  }
  const auto successor = full<cell>(c.be, 9, 1009);
  c.expect_all(c.read(result), 7, "the copy of a buffer that was dropped with work queued");
  c.expect_all(c.read(successor), 9, "the next allocation");

  buffer<cell> survivor;
  {
    const B short_lived = c.make();
    survivor = to_device(short_lived, sequence(101));
  }
  c.expect_same(c.read(survivor), sequence(101), "a buffer that outlived its handle");
}

template <class B>
void pageable_memory_is_free_on_return(context<B>& c) {
  auto target = c.zeros(1009);
  c.launch({}, write_late{}, target, cell{7});
  std::vector<cell> host = sequence(1009);
  ki::copy(c.be, target, host);
  host.assign(host.size(), -1);
  ki::copy(c.be, std::span(host), target);
  c.expect_same(host, sequence(1009), "host memory straight after a copy into it");
}

template <class B>
void empty_buffers_work(context<B>& c) {
  buffer<cell> none;
  auto flat = c.zeros(4, 0, 3);
  ki::fill(c.be, none, 1);
  ki::copy(c.be, none, flat);
  c.expect(c.read(flat).empty() && c.read(c.counting(0)).empty(), "an empty buffer reads as empty");
  auto full_one = c.counting(3);
  none = std::move(full_one);
  c.expect_same(c.read(none), sequence(3), "a buffer that was moved");
}

template <class B>
void views_of_pageable_memory_copy_like_spans(context<B>& c) {
  const auto source = to_device(c.be, sequence(6), 3, 2, 1);
  std::vector<cell> host(20, -1);
  const view<cell, 3> window = wrap(host.data(), 5, 4, 1).subview({interval{1, 4}, interval{2, 4}, 1});
  ki::copy(c.be, window, source);
  c.expect_each(
      host, [](std::int64_t i) { return i % 5 >= 1 && i % 5 < 4 && i >= 10 ? (i / 5 - 2) * 3 + i % 5 - 1 : -1; },
      "host memory straight after a copy into a view of it");
  auto target = c.zeros(3, 2, 1);
  ki::copy(c.be, target, window);
  host.assign(host.size(), 0);
  c.expect_same(c.read(target), sequence(6), "a copy from a view of host memory");
}

struct add_one_float {
  KI_FUNCTION void operator()(point<1> /*i*/, view<float> total) const { atomic_add(total[0], 1.0F); }
};

template <class B>
void shared_memory_is_seen_by_both_sides(context<B>& c) {
  for (const memory_kind kind : {memory_kind::pinned, memory_kind::unified}) {
    c.note(kind == memory_kind::pinned ? "pinned memory" : "unified memory");
    auto shared = allocate<cell>(c.be, kind, 1009);
    auto total = allocate<float>(c.be, kind, 1);
    for (cell i = 0; i < shared.size(); ++i) shared.data()[i] = i;
    *total.data() = 0;
    apply_affine(c.be, shared.view(), shared.view(), 1, 5);
    for_each(c.be, 65'536, add_one_float{}, total);
    synchronize(c.be);
    c.expect_same({shared.data(), shared.data() + shared.size()}, sequence(1009, 5), "the elements that the host sees");
    c.expect_near(*total.data(), 65'536, 0, "65,536 atomic adds of 1.0f");
  }
}

template <class B>
void pinning_shares_the_callers_memory(context<B>& c) {
  std::vector<cell> host = sequence(10'007);
  for (cell round = 1; round <= 2; ++round) {
    {
      auto pinned = pin(c.be, std::span(host));
      apply_affine(c.be, pinned.view(), pinned.view(), 1, 5);
    }
    c.expect_same(host, sequence(10'007, 5 * round), "the caller's memory once it is unpinned");
  }
}

template <class B>
void add_memory_rules(rule_list<B>& list) {
  KI_RULE(M1, copies_move_exactly_their_bytes);
  KI_RULE(M2, allocations_are_aligned_and_apart);
  KI_RULE(M3, fills_set_their_elements_only);
  KI_RULE(M4, subviews_copy_even_when_they_overlap);
  KI_RULE(M5, bad_memory_requests_are_refused);
  KI_RULE(M6, running_out_of_memory_is_an_error);
  KI_RULE(M7, buffers_may_go_early_or_stay_late);
  KI_RULE(M8, pageable_memory_is_free_on_return);
  KI_RULE(M9, empty_buffers_work);
  KI_OPTIONAL_RULE(M10, HasPageableMemory, views_of_pageable_memory_copy_like_spans)
  KI_OPTIONAL_RULE(M11, HasHostMemory, shared_memory_is_seen_by_both_sides)
  KI_OPTIONAL_RULE(M12, HasHostMemory, pinning_shares_the_callers_memory)
}

}  // namespace ki::conformance
