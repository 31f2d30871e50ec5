// The CPU backend: OpenMP threads, vector loops, and fibers for kernels with barriers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ki/concepts.hpp>
#include <ki/cpu/group_loops.hpp>
#include <ki/cpu/memory.hpp>
#include <ki/cpu/range_loops.hpp>
#include <ki/cpu/threads.hpp>
#include <ki/queue.hpp>
#include <memory>
#include <mutex>

namespace ki::cpu {

/// Work is done when the call that queued it returns, and an exception from a kernel leaves that
/// call. Copies of a handle share one queue, so their calls take turns.
class backend {
 public:
  using raw_item = cpu::raw_item;
  using event = finished_event;
  static constexpr bool recovers_from_faults = true;

  static int device_count() { return 1; }
  static bool available() { return true; }

  explicit backend(int device);
  backend() : backend(0) {}

  friend bool operator==(const backend&, const backend&) = default;

  const device_info& device() const { return queue_->device; }

  template <class Entry>
  void dispatch(const grid& shape, const Entry& entry) const {
    const group_job groups = make_group_job(shape, entry, sub_group_size);
    const auto run_some = [&](std::int64_t begin, std::int64_t end) {
      group_runner::with(groups, [&](group_runner runner) { run_groups(entry, groups, runner, begin, end); });
    };
    const auto turn = take_turn();
    run(make_job(run_some, shape.num_groups.count(), shape.work_group_size.count()));
  }

  template <int Rank, class Body>
  void for_each(const range<Rank>& box, const Body& body) const {
    // Copies, since each reference would cost every other thread one more cache miss.
    const auto run_some = [box, body](std::int64_t begin, std::int64_t end) { visit_points(box, begin, end, body); };
    const auto turn = take_turn();
    run(make_job(run_some, box.size()));
  }

  template <int Rank, class T, class Op, class Body>
  void reduce_into(T* result, const range<Rank>& box, const T& init, const Op& op, const Body& body) const {
    const auto turn = take_turn();
    *result = reduction<T, Rank, Op, Body>::run(box, init, op, body);
  }

  template <class... Stages>
  void repeat(std::int64_t steps, const Stages&... stages) const {
    const auto turn = take_turn();
    run_steps(steps, {make_job(stage_body<Stages>{stages}, stages.box.size())...});
  }

  std::shared_ptr<void> allocate(std::size_t bytes) const { return allocate_bytes(bytes); }
  std::shared_ptr<void> allocate_shared(std::size_t bytes, memory_kind /*kind*/) const { return allocate_bytes(bytes); }
  std::shared_ptr<void> pin(void* memory, std::size_t /*bytes*/) const { return {std::shared_ptr<void>(), memory}; }
  void copy(void* to, const void* from, std::size_t bytes) const;
  void synchronize() const { const auto turn = take_turn(); }

  backend new_queue(priority /*urgency*/) const { return {}; }
  event record_event() const {
    synchronize();
    return {};
  }
  void wait_for(const event& /*done*/) const {}

 private:
  struct queue {
    device_info device;
    std::mutex mutex;
  };

  template <class Stage>
  struct stage_body {
    const Stage& stage;
    void operator()(std::int64_t begin, std::int64_t end) const {
      if (begin < end) visit_points(stage.box, begin, end, stage.at(current_step()));
    }
  };

  /// A call from inside a kernel is part of that kernel's turn.
  std::unique_lock<std::mutex> take_turn() const {
    return inside_job() ? std::unique_lock<std::mutex>() : std::unique_lock(queue_->mutex);
  }

  std::shared_ptr<queue> queue_;
};

}  // namespace ki::cpu
