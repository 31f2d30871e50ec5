// Decides which work-item of a group runs next, and switches to it.
#pragma once

#include <algorithm>
#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <ki/cpu/group_runner.hpp>
#include <ki/cpu/memory.hpp>
#include <ki/range.hpp>
#include <memory>
#include <optional>
#include <utility>

#include "arranged_queue.hpp"
#include "fiber_stacks.hpp"
#include "group_errors.hpp"
#include "sanitizer_hooks.hpp"

namespace ki::cpu {

namespace fcontext = boost::context::detail;

/// A waiting item jumps straight to the next one: one switch for each item and barrier. Unless
/// they are arranged, items run by rising id, and a full barrier goes back to its first member.
/// The host is the item on the thread's own stack.
class scheduler {
 public:
  using context = fcontext::fcontext_t;
  using transfer = fcontext::transfer_t;

  void start_job(const group_job& job) {
    job_ = &job;
    if (local_capacity_ < job.shape.local_bytes) {
      local_memory_ = allocate_bytes(job.shape.local_bytes);
      local_capacity_ = job.shape.local_bytes;
    }
    laid_out_ = false;
  }

  std::byte* local_memory() const { return static_cast<std::byte*>(local_memory_.get()); }

  void start_fibers(const index3& group, int host) {
    start_group(group, host, false);
    start_on_own_stack(host);
  }

  void run_group(const index3& group, item_order& order) {
    start_group(group, 0, true);
    queue_.start_group(order, size_);
    start_on_own_stack(queue_.take());
    run_item();
    finish_fibers();
  }

  void finish_fibers() {
    int next = finish_item();
    // With nobody waiting, the next item can have the thread's own stack too.
    while (!failure_ && finished_ == started_ && next != size_) {
      start_on_own_stack(next);
      run_item();
      next = finish_item();
    }
    if (failure_) throw unwinding{};
    group_runner(this).land(switch_to(choose(next)));
    if (failure_) throw unwinding{};
  }

  /// In a relay this counts nothing and ends in a tail call, so that the jump is nearly all its cost.
  /// The host may seem to have overflowed, which only sends it the long way.
  [[gnu::always_inline]] transfer arrive(barrier_scope scope) {
    fiber* const self = running_;
    if (self >= relay_end_[static_cast<int>(scope)] ||
        fiber_stacks::has_overflowed(self->bottom, __builtin_frame_address(0)))
      return arrive_and_count(scope);
    running_ = self + 1;
    __builtin_prefetch(self[2].resume_at);
    __builtin_prefetch(static_cast<const std::byte*>(self[2].resume_at) + 64);
    return fcontext::jump_fcontext(self[1].resume_at, self);
  }

  /// Two sets of words take turns, so that an exchange needs only one barrier.
  const std::uint32_t* publish(std::uint32_t word) {
    const barrier& own = barrier_of(barrier_scope::sub_group, current());
    words_[own.parity][current()] = word;
    return &words_[own.parity][own.first];
  }

  void resumed(context origin) {
    note_arrival(origin);
    if (failure_) throw unwinding{};
  }

  /// Ends the job after an exception, and returns the first one.
  std::exception_ptr abandon(const std::exception_ptr& thrown) {
    fail(thrown);
    end_relay();
    for (int id = 0; id < size_; ++id) {
      // After an overflow the waiting items' frames may be overwritten, and cannot be unwound.
      if (id != host_ && waits_at_[id] != nullptr && !overflowed_) note_arrival(switch_to(id).fctx);
      waits_at_[id] = nullptr;
    }
    marked_ = 0;
    overflowed_ = false;
    return std::exchange(failure_, nullptr);
  }

  /// Thrown through the waiting items once one has failed.
  struct unwinding {};

 private:
  struct fiber {
    context resume_at = nullptr;  ///< First, since `group_runner::land` is handed the whole.
    const std::byte* bottom = nullptr;
  };
  struct barrier {
    int first = 0;
    int members = 0;
    int arrived = 0;
    int parity = 0;
  };

  int current() const { return static_cast<int>(running_ - fibers_.data()); }

  barrier& barrier_of(barrier_scope scope, int id) {
    return scope == barrier_scope::group ? group_barrier_ : sub_group_barriers_[sub_group_of_[id]];
  }

  void lay_out() {
    const index3& extents = job_->shape.work_group_size;
    const int width = job_->sub_group_size;
    size_ = static_cast<int>(extents.count());
    group_barrier_ = {0, size_};
    for (int first = 0, number = 0; first < size_; first += width, ++number) {
      sub_group_barriers_[number] = {first, ki::detail::least(width, size_ - first)};
      std::fill_n(&sub_group_of_[first], sub_group_barriers_[number].members, static_cast<std::int16_t>(number));
    }
    if (extents != ids_extents_) {
      for (int id = 0; id < size_; ++id) ids_[id] = unflatten(id, extents);
      ids_extents_ = extents;
    }
    if (!stacks_) stacks_.emplace();
    for (; marked_ < size_; ++marked_) {
      stacks_->mark(marked_);
      fibers_[marked_].bottom = stacks_->bottom(marked_);
    }
    laid_out_ = true;
  }

  void start_group(const index3& group, int finished, bool is_arranged) {
    if (!laid_out_) lay_out();
    group_ = group;
    started_ = finished_ = finished;
    is_arranged_ = is_arranged;
  }

  void start_on_own_stack(int id) {
    host_ = id;
    running_ = &fibers_[id];
    ++started_;
  }

  void run_item() {
    bool on_fibers = true;
    job_->run_items(job_->entry, {ids_[current()], group_, job_->shape.work_group_size, local_memory(),
                                  job_->sub_group_size, group_runner(this), &on_fibers});
  }

  /// A relay: from `first` on, an item that reaches this barrier just jumps to its neighbour, and is
  /// counted later. It stops at the last member that has started, or when an item does anything else.
  void start_relay(barrier_scope scope, int first) {
    barrier& at = barrier_of(scope, first);
    const int last = ki::detail::least(at.first + at.members, started_) - 1;
    if (last <= first || is_arranged_ || failure_ || sanitizer_hooks::are_needed()) return;
    relay_barrier_ = &at;
    relay_first_ = first;
    relay_end_[static_cast<int>(scope)] = &fibers_[last];
  }

  void end_relay() {
    if (relay_barrier_ != nullptr) count_relayed(*std::exchange(relay_barrier_, nullptr));
  }

  [[gnu::noinline]] void count_relayed(barrier& at) {
    std::fill(&waits_at_[relay_first_], &waits_at_[current()], &at);
    at.arrived += current() - relay_first_;
    relay_end_.fill(fibers_.data());
  }

  [[gnu::noinline]] transfer arrive_and_count(barrier_scope scope) {
    if (failure_) throw unwinding{};
    end_relay();
    barrier& at = barrier_of(scope, current());
    waits_at_[current()] = &at;
    const int next = choose(++at.arrived == at.members ? release(at) : next_in_line());
    if (next == current() && failure_) throw unwinding{};
    start_relay(scope, next);
    return switch_to(next);
  }

  /// These three return the item that can run next, or the group's size if none can.
  int next_in_line() { return is_arranged_ ? queue_.take() : current() + 1; }

  int release(barrier& full) {
    full.arrived = 0;
    full.parity ^= 1;
    if (!is_arranged_) return full.first;
    queue_.release(full.first, full.members);
    return queue_.take();
  }

  int finish_item() {
    end_relay();
    waits_at_[current()] = nullptr;
    ++finished_;
    return next_in_line();
  }

  /// The host takes over at the end and after a failure.
  [[gnu::always_inline]] int choose(int next) {
    if (current() != host_ && fiber_stacks::has_overflowed(running_->bottom, __builtin_frame_address(0)))
      report_overflow();
    if (!failure_ && next == size_ && finished_ < size_) report_deadlock();
    return failure_ || next == size_ ? host_ : next;
  }

  /// Hands over what `group_runner::land` expects, or to a new fiber, the scheduler.
  [[gnu::always_inline]] transfer switch_to(int next) {
    if (next == current()) return {nullptr, running_};
    previous_ = current();
    running_ = &fibers_[next];
    void* data = failure_ || sanitizer_hooks::are_needed() ? nullptr : &fibers_[previous_];
    if (next != host_ && waits_at_[next] == nullptr) {
      running_->resume_at = fcontext::make_fcontext(stacks_->top(next), fiber_stacks::usable_bytes, fiber_main);
      ++started_;
      data = this;
    }
    if (sanitizer_hooks::are_needed()) {
      sanitizer_.start_switch(previous_, previous_ == host_ || waits_at_[previous_] != nullptr,
                              next == host_ ? nullptr : running_->bottom, fiber_stacks::usable_bytes);
    }
    return fcontext::jump_fcontext(running_->resume_at, data);
  }

  void note_arrival(context origin) {
    fibers_[previous_].resume_at = origin;
    if (sanitizer_hooks::are_needed()) sanitizer_.finish_switch(current(), previous_ == host_);
  }

  /// It never returns, so it must leave a sanitizer nothing to clean up. The kernel is called from
  /// here, since each return after a switch is mispredicted.
  __attribute__((no_sanitize("address", "thread"))) static void fiber_main(transfer from) noexcept {
    scheduler& self = *static_cast<scheduler*>(from.data);
    self.note_arrival(from.fctx);
    try {
      self.run_item();
    } catch (...) {
      self.fail(std::current_exception());
    }
    self.switch_to(self.choose(self.finish_item()));
  }

  void fail(const std::exception_ptr& thrown) {
    if (!failure_) failure_ = thrown;
  }

  [[gnu::cold, gnu::noinline]] void report_overflow() {
    overflowed_ = true;
    failure_ = stack_overflow(name_of_item(*job_, group_, ids_[current()]));
  }

  /// A sub-group's barrier comes first, since its members are also missing from the group's.
  [[gnu::cold, gnu::noinline]] void report_deadlock() {
    int absent = 0;
    while (absent < size_ && barrier_of(barrier_scope::sub_group, absent).arrived == 0) ++absent;
    const barrier_scope scope = absent < size_ ? barrier_scope::sub_group : barrier_scope::group;
    const barrier& stuck = barrier_of(scope, absent);
    for (absent = stuck.first; waits_at_[absent] == &stuck;) ++absent;
    failure_ = deadlock(scope, stuck.arrived, stuck.members, name_of_item(*job_, group_, ids_[absent]));
  }

  /// The spare one at the end is for the prefetch.
  std::array<fiber, max_group_size + 1> fibers_;
  fiber* running_ = fibers_.data();
  std::array<const fiber*, 2> relay_end_{running_, running_};  ///< By scope.
  barrier* relay_barrier_ = nullptr;
  int relay_first_ = 0;

  const group_job* job_ = nullptr;
  std::exception_ptr failure_;
  int size_ = 0;
  int host_ = 0;
  int previous_ = 0;
  int started_ = 0;
  int finished_ = 0;
  int marked_ = 0;
  bool is_arranged_ = false;
  bool laid_out_ = false;
  bool overflowed_ = false;
  barrier group_barrier_;
  index3 group_;
  index3 ids_extents_;
  std::optional<fiber_stacks> stacks_;
  std::shared_ptr<void> local_memory_;
  std::size_t local_capacity_ = 0;

  /// Each item's latest barrier: null before its first, and once it has finished.
  std::array<const barrier*, max_group_size> waits_at_{};
  std::array<index3, max_group_size> ids_;
  std::array<std::int16_t, max_group_size> sub_group_of_{};
  std::array<barrier, max_group_size> sub_group_barriers_;
  std::array<std::array<std::uint32_t, max_group_size>, 2> words_{};
  arranged_queue queue_;
  sanitizer_hooks sanitizer_;
};

}  // namespace ki::cpu
