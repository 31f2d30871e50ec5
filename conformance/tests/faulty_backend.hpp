// A backend with one realistic fault, chosen at run time, around the emulator.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <ki/emulator.hpp>
#include <ki/ki.hpp>
#include <memory>
#include <thread>
#include <vector>

#include "faults.hpp"
#include "faulty_item.hpp"

namespace faulty {

class backend {
 public:
  using raw_item = item;
  using native_graph = std::function<void(const backend&)>;
  static constexpr bool recovers_from_faults = true;

  struct event {
    ki::emulator::backend::event inner;
    void synchronize() const {
      if (!is(fault::event_wait_returns_early)) inner.synchronize();
    }
    std::chrono::duration<double> since(const event& start) const {
      return inner.since(start.inner) * (is(fault::event_time_in_milliseconds) ? 1000 : 1);
    }
  };

  friend bool operator==(const backend& left, const backend& right) {
    return is(fault::all_queues_compare_equal) || left.inner_ == right.inner_;
  }

  const ki::device_info& device() const { return *reported_; }

  template <class Entry>
  ki::kernel_limits kernel_limits(const Entry& /*entry*/) const {
    const ki::device_limits& limits = device().limits;
    constexpr ki::attributes given = Entry::attributes;
    std::int64_t largest = limits.max_work_group_size;
    if (is(fault::required_size_taken_for_256) && given.required_work_group_size) largest = 256;
    if (is(fault::size_bound_rounded_down) && given.max_work_group_size != 0)
      largest = given.max_work_group_size / 32 * 32;
    if (is(fault::group_bound_taken_for_items) && given.max_num_groups) largest = given.max_num_groups.x;
    if (is(fault::kernel_limit_counted_in_waves)) largest /= limits.lockstep_width;
    return {largest, is(fault::kernel_queries_ignore_local_memory) ? SIZE_MAX : limits.max_local_bytes};
  }

  template <class Entry>
  int resident_groups(const Entry& entry, int size, std::size_t bytes) const {
    if (is(fault::occupancy_always_one)) return 1;
    if (is(fault::occupancy_always_zero)) return 0;
    if (is(fault::occupancy_ignores_local_memory) || is(fault::kernel_queries_ignore_local_memory)) bytes = 0;
    return inner_.resident_groups(entry, size, bytes);
  }

  template <class Entry>
  void dispatch(const ki::grid& shape, const Entry& entry) const {
    auto copy = std::make_shared<Entry>(entry);
    if (is(fault::arguments_by_reference)) {
      static const auto one_block = copy;
      std::memcpy(static_cast<void*>(one_block.get()), &entry, sizeof entry);
      copy = one_block;
    }
    if constexpr (sizeof entry > 2048) {
      if (is(fault::arguments_cut_at_2_kib))
        std::memset(reinterpret_cast<char*>(copy.get()) + 2048, 0, sizeof entry - 2048);
    }
    dispatch_erased(shape, copy, sizeof entry,
                    [](const void* held, const item& raw) { (*static_cast<const Entry*>(held))(raw); });
  }

  template <int Rank, class Body>
  void for_each(ki::range<Rank> box, const Body& body) const {
    if (is(fault::for_each_ignores_offsets)) box = {ki::point<Rank>(), box.upper() - box.lower()};
    if (is(fault::for_each_includes_the_end)) box = box.with(0, {box.lower()[0], box.upper()[0] + 1});
    if (is(fault::rows_rounded_up_to_vectors) && Rank > 1)
      box = box.with(0, {box.lower()[0], box.lower()[0] + ki::detail::round_up(box.extent(0), 2)});
    std::int64_t count = box.size();
    if (is(fault::for_each_drops_the_tail) && count > 50'000) count -= count % 4;
    if (is(fault::for_each_counts_in_32_bits)) count = static_cast<std::uint32_t>(count);
    enqueue([points = ki::detail::flat_range<Rank>(box), count, body] {
      for (std::int64_t i = 0; i < count; ++i) body(points[i]);
    });
  }

  template <int Rank, class T, class Op, class Body>
  void reduce_into(T* result, const ki::range<Rank>& box, const T& init, const Op& op, const Body& body) const {
    static T only_slot = init;
    T* const target = is(fault::reductions_share_one_result) ? &only_slot : result;
    enqueue([=, points = ki::detail::flat_range<Rank>(box)] {
      T sum = is(fault::reduce_applies_init_twice) ? op(init, init)
              : is(fault::reduce_starts_from_zero) ? op(init, T{})
                                                   : init;
      static std::int64_t calls = 0;
      const std::int64_t first = is(fault::reduce_order_varies) ? 317 * ++calls : 0;
      for (std::int64_t i = 0; i < points.size(); ++i)
        sum = op(sum, static_cast<T>(body(points[(first + i) % points.size()])));
      if (!is(fault::reduce_skips_empty_ranges) || points.size() > 0) *target = sum;
    });
    if (target == result) return;
    let_a_second_thread_catch_up();
    copy(result, target, sizeof(T));
  }

  template <class... Stages>
  void repeat(std::int64_t steps, const Stages&... stages) const {
    // With no barrier, one worker may be through all stages before the other starts.
    const int workers = is(fault::no_barrier_between_stages) ? 2 : 1;
    const std::int64_t first = is(fault::steps_count_from_one) ? 1 : 0;
    for (std::int64_t step = first; step < first + steps; ++step) {
      for (int worker = 0; worker < workers; ++worker)
        (for_each(share_of(stages.box, worker, workers), stages.at(step)), ...);
    }
  }

  std::shared_ptr<void> allocate(std::size_t bytes) const;
  std::shared_ptr<void> allocate_shared(std::size_t bytes, ki::memory_kind kind) const;
  std::shared_ptr<void> pin(void* memory, std::size_t bytes) const;
  bool is_pageable(const void* address) const {
    return !is(fault::pageable_taken_for_device) && inner_.is_pageable(address);
  }
  void copy(void* to, const void* from, std::size_t bytes) const;
  void synchronize() const;

  backend new_queue(ki::priority /*urgency*/) const { return {}; }
  event record_event() const { return {inner_.record_event()}; }
  void wait_for(const event& marker) const {
    if (!is(fault::queue_ignores_events)) inner_.wait_for(marker.inner);
  }

  template <class Enqueue>
  void build_graph(native_graph& graph, const Enqueue& enqueue_work) const {
    backend recorder = *this;
    recorder.recorded_ = std::make_shared<std::vector<native_graph>>();
    enqueue_work(recorder);
    finish_graph(graph, *recorder.recorded_);
  }
  void launch_graph(const native_graph& graph) const { graph(*this); }

 private:
  template <int Rank>
  static ki::range<Rank> share_of(const ki::range<Rank>& box, int worker, int workers) {
    const auto start = [&](int of) { return box.lower()[0] + box.extent(0) * of / workers; };
    return box.with(0, {start(worker), start(worker + 1)});
  }

  using run_item = void (*)(const void*, const item&);
  void dispatch_erased(ki::grid shape, const std::shared_ptr<const void>& entry, std::size_t entry_bytes,
                       run_item run) const;
  void enqueue(const std::function<void()>& work) const;
  void let_a_second_thread_catch_up() const;
  void finish_graph(native_graph& graph, const std::vector<native_graph>& calls) const;

  static ki::emulator::profile real_device();
  static std::shared_ptr<const ki::device_info> reported_device();

  ki::emulator::backend inner_{real_device()};
  std::shared_ptr<const ki::device_info> reported_ = reported_device();
  std::shared_ptr<std::vector<native_graph>> recorded_;
  std::thread::id creator_ = std::this_thread::get_id();
};

}  // namespace faulty
