#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <ki/cpu/group_runner.hpp>
#include <ki/cpu/memory.hpp>
#include <ki/error.hpp>
#include <ki/range.hpp>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "fiber_stacks.hpp"

// Weak, so that a program built with AddressSanitizer works with a library that was not.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* size);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace ki::cpu {

namespace fcontext = boost::context::detail;

/// A waiting item jumps straight to the next one: one switch for each item and barrier.
class scheduler : public handover {
 public:
  using context = fcontext::fcontext_t;

  void start_job(const group_job& job) {
    is_routine = !is_sanitized_;
    job_ = &job;
    if (local_capacity_ < job.shape.local_bytes) {
      local_memory_ = allocate_bytes(job.shape.local_bytes);
      local_capacity_ = job.shape.local_bytes;
    }
    laid_out_ = false;
  }

  std::byte* local_memory() const { return static_cast<std::byte*>(local_memory_.get()); }

  void start_fibers(const index3& group, int host, item_order* order) {
    if (!laid_out_) lay_out();
    group_ = group;
    order_ = order;
    if (order != nullptr) {
      std::iota(start_order_.begin(), start_order_.begin() + size_, 0);
      order->arrange(start_order_.data(), size_);
      host = start_order_[0];
    }
    started_ = order != nullptr ? 1 : host + 1;
    current_ = host_ = host;
    unfinished_ = size_ - started_ + 1;
  }

  void run_group(const index3& group, item_order& order) {
    start_fibers(group, 0, &order);
    run_item(host_);
    finish_fibers();
  }

  void finish_fibers() {
    if (failure_) throw unwinding{};
    // With nobody waiting, the next item can have the thread's own stack too.
    while (unfinished_ == size_ - started_ + 1 && started_ < size_) {
      --unfinished_;
      current_ = host_ = next_to_start();
      run_item(host_);
      if (failure_) throw unwinding{};
    }
    --unfinished_;
    group_runner(this).go_to(leave(pick_next()));
    if (failure_) throw unwinding{};
  }

  context arrive_in_group() { return arrive(group_barrier_, size_); }

  context arrive_in_sub_group() {
    sub_group& own = sub_groups_[items_[current_].sub_group];
    if (own.barrier.count + 1 == own.size) own.parity ^= 1;
    return arrive(own.barrier, own.size);
  }

  /// Two sets of words take turns, so that an exchange needs only one barrier.
  const std::uint32_t* publish(std::uint32_t word) {
    const sub_group& own = sub_groups_[items_[current_].sub_group];
    words_[own.parity][current_] = word;
    return &words_[own.parity][own.first];
  }

  void resumed(context origin) {
    note_arrival(origin);
    if (failure_) throw unwinding{};
  }

  /// Ends the job after an exception, and returns the first one.
  std::exception_ptr abandon(const std::exception_ptr& thrown) {
    if (!failure_) failure_ = thrown;
    for (int id = 0; id < max_group_size; ++id) {
      // After an overflow the waiting items' frames may be overwritten, and cannot be unwound.
      if (id != host_ && items_[id].is_alive && !overflowed_)
        note_arrival(fcontext::jump_fcontext(leave(id), static_cast<handover*>(this)).fctx);
      items_[id].is_alive = false;
    }
    ready_ = group_barrier_ = {};
    marked_ = 0;
    overflowed_ = false;
    return std::exchange(failure_, nullptr);
  }

  /// Thrown through the waiting items once one has failed.
  struct unwinding {};

 private:
  struct item_list {
    int first = 0;
    int last = 0;
    int count = 0;
  };
  struct item {
    context resume_at = nullptr;
    void* fake_stack = nullptr;
    int next = 0;
    std::int16_t sub_group = 0;
    bool is_alive = false;  ///< On a fiber, started and not finished.
  };
  struct sub_group {
    item_list barrier;
    int first = 0;
    int size = 0;
    int parity = 0;
  };

  void lay_out() {
    const index3& extents = job_->shape.work_group_size;
    const int width = job_->sub_group_size;
    size_ = static_cast<int>(extents.count());
    for (int first = 0, number = 0; first < size_; first += width, ++number) {
      sub_groups_[number] = {{}, first, ki::detail::least(width, size_ - first)};
      for (int lane = 0; lane < sub_groups_[number].size; ++lane)
        items_[first + lane].sub_group = static_cast<std::int16_t>(number);
    }
    if (extents != ids_extents_) {
      for (int id = 0; id < size_; ++id) ids_[id] = unflatten(id, extents);
      ids_extents_ = extents;
    }
    if (!stacks_) stacks_.emplace();
    for (; marked_ < size_; ++marked_) stacks_->mark(marked_);
    laid_out_ = true;
  }

  void run_item(int id) {
    bool on_fibers = true;
    job_->run_item(job_->entry, {ids_[id], group_, job_->shape.work_group_size, local_memory(), job_->sub_group_size,
                                 group_runner(this), &on_fibers});
  }

  void append(item_list& list, const item_list& more) {
    (list.count == 0 ? list.first : items_[list.last].next) = more.first;
    list.last = more.last;
    list.count += more.count;
  }

  /// The usual case, with no call in it: more items are to come, and the next is ready.
  [[gnu::always_inline]] context arrive(item_list& barrier, int members) {
    const int self = current_;
    if (!is_routine || barrier.count + 1 == members || ready_.count == 0 || has_overflowed())
      return arrive_otherwise(barrier, members);
    append(barrier, {self, self, 1});
    previous_ = self;
    previous = &items_[self].resume_at;
    current_ = pop_ready();
    const auto* later = static_cast<const std::byte*>(items_[ready_.first].resume_at);
    for (int line = 0; later != nullptr && line < 3; ++line) __builtin_prefetch(later + 64 * line);
    return items_[current_].resume_at;
  }

  [[gnu::always_inline]] bool has_overflowed() const {
    return current_ != host_ && stacks_->has_overflowed(current_, __builtin_frame_address(0));
  }

  int pop_ready() {
    --ready_.count;
    return std::exchange(ready_.first, items_[ready_.first].next);
  }

  [[gnu::noinline]] context arrive_otherwise(item_list& barrier, int members) {
    if (failure_) throw unwinding{};
    append(barrier, {current_, current_, 1});
    if (barrier.count == members) release(barrier);
    const context next = leave(pick_next());
    if (next == nullptr && failure_) throw unwinding{};
    return next;
  }

  [[gnu::noinline]] void release(item_list& barrier) {
    if (order_ == nullptr) {
      append(ready_, barrier);
    } else {
      for (int i = 0, id = barrier.first; i < barrier.count; ++i, id = items_[id].next) released_[i] = id;
      order_->arrange(released_.data(), barrier.count);
      for (int i = 0; i < barrier.count; ++i) append(ready_, {released_[i], released_[i], 1});
    }
    barrier.count = 0;
  }

  int next_to_start() { return order_ != nullptr ? start_order_[started_++] : started_++; }

  /// The host, which is the item on the thread's own stack, also takes over at the end and after a failure.
  [[gnu::always_inline]] int pick_next() {
    if (has_overflowed()) report_overflow();
    if (failure_) return host_;
    if (ready_.count > 0) return pop_ready();
    if (started_ < size_) return start_next();
    if (unfinished_ > 0) report_deadlock();
    return host_;
  }

  [[gnu::noinline]] int start_next() {
    const int id = next_to_start();
    items_[id].resume_at = fcontext::make_fcontext(stacks_->top(id), fiber_stacks::usable_bytes, fiber_main);
    items_[id].fake_stack = nullptr;
    items_[id].is_alive = true;
    return id;
  }

  [[gnu::always_inline]] context leave(int next) {
    is_routine = !failure_ && !is_sanitized_;
    if (next == current_) return nullptr;
    previous_ = std::exchange(current_, next);
    previous = &items_[previous_].resume_at;
    return is_sanitized_ ? announce_switch() : items_[next].resume_at;
  }

  [[gnu::noinline]] context announce_switch() {
    const bool comes_back = previous_ == host_ || items_[previous_].is_alive;
    const bool to_host = current_ == host_;
    __sanitizer_start_switch_fiber(comes_back ? &items_[previous_].fake_stack : nullptr,
                                   to_host ? host_bottom_ : stacks_->bottom(current_),
                                   to_host ? host_bytes_ : fiber_stacks::usable_bytes);
    return items_[current_].resume_at;
  }

  [[gnu::always_inline]] void note_arrival(context origin) {
    *previous = origin;
    if (is_sanitized_) {
      const bool from_host = previous_ == host_;
      __sanitizer_finish_switch_fiber(items_[current_].fake_stack, from_host ? &host_bottom_ : nullptr,
                                      from_host ? &host_bytes_ : nullptr);
    }
  }

  [[gnu::noinline]] void live(context origin) noexcept {
    note_arrival(origin);
    try {
      run_item(current_);
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
    items_[current_].is_alive = false;
    --unfinished_;
    successor_ = pick_next();
  }

  // It never returns, so it must leave a sanitizer nothing to clean up.
  __attribute__((no_sanitize("address", "thread"))) static void fiber_main(fcontext::transfer_t from) {
    auto* self = static_cast<scheduler*>(static_cast<handover*>(from.data));
    self->live(from.fctx);
    fcontext::jump_fcontext(self->leave(self->successor_), from.data);
  }

  std::string name_of(int id) const {
    const index3& first = job_->first_group;
    return "work-item " + to_string(ids_[id]) + " of group " +
           to_string(index3{first.x + group_.x, first.y + group_.y, first.z + group_.z});
  }

  void report(const std::string& message) { failure_ = std::make_exception_ptr(backend_error("kernel", 0, message)); }

  [[gnu::cold, gnu::noinline]] void report_overflow() {
    overflowed_ = true;
    report(ki::detail::format(
        "stack overflow: %s used more than the %zu KiB that a work-item has in a kernel with barriers",
        name_of(current_).c_str(), fiber_stack_bytes >> 10));
  }

  [[gnu::cold, gnu::noinline]] void report_deadlock() {
    const sub_group whole{group_barrier_, 0, size_};
    const sub_group* stuck = &whole;
    for (int number = items_[size_ - 1].sub_group; number >= 0; --number) {
      if (sub_groups_[number].barrier.count > 0) stuck = &sub_groups_[number];
    }
    std::array<bool, max_group_size> waits{};
    for (int i = 0, id = stuck->barrier.first; i < stuck->barrier.count; ++i, id = items_[id].next) waits[id] = true;
    int absent = stuck->first;
    while (waits[absent]) ++absent;
    report(ki::detail::format("only %d of the %d work-items of a %s reached a barrier or collective: %s did not",
                              stuck->barrier.count, stuck->size, stuck == &whole ? "group" : "sub-group",
                              name_of(absent).c_str()));
  }

  const group_job* job_ = nullptr;
  item_order* order_ = nullptr;
  std::exception_ptr failure_;
  int size_ = 0;
  int host_ = 0;
  int current_ = 0;
  int previous_ = 0;
  int successor_ = 0;
  int started_ = 0;
  int unfinished_ = 0;
  int marked_ = 0;
  bool is_sanitized_ = __sanitizer_start_switch_fiber != nullptr;
  bool laid_out_ = false;
  bool overflowed_ = false;
  item_list ready_;
  item_list group_barrier_;
  index3 group_;
  index3 ids_extents_;
  std::optional<fiber_stacks> stacks_;
  const void* host_bottom_ = nullptr;
  std::size_t host_bytes_ = 0;
  std::shared_ptr<void> local_memory_;
  std::size_t local_capacity_ = 0;

  std::array<item, max_group_size> items_;
  std::array<index3, max_group_size> ids_;
  std::array<sub_group, max_group_size> sub_groups_;
  std::array<std::array<std::uint32_t, max_group_size>, 2> words_{};
  std::array<int, max_group_size> start_order_{};
  std::array<int, max_group_size> released_{};
};

namespace {

/// A thread keeps its scheduler between launches, until its thread-local objects are destroyed.
struct spare_scheduler {
  static inline thread_local bool is_gone = false;
  std::unique_ptr<scheduler> held;
  ~spare_scheduler() { is_gone = true; }
};

thread_local spare_scheduler spare;

}  // namespace

void group_runner::with(const group_job& job, void (*use)(const void*, group_runner), const void* context) {
  // Taken rather than borrowed, since a kernel may itself launch.
  std::unique_ptr<scheduler> state = spare_scheduler::is_gone ? nullptr : std::move(spare.held);
  if (state == nullptr) state = std::make_unique<scheduler>();
  state->start_job(job);
  std::exception_ptr failure;
  try {
    use(context, group_runner(state.get()));
  } catch (...) {
    failure = std::current_exception();
  }
  if (failure) failure = state->abandon(failure);
  if (!spare_scheduler::is_gone) spare.held = std::move(state);
  if (failure) std::rethrow_exception(failure);
}

scheduler& group_runner::state() const { return static_cast<scheduler&>(*state_); }
std::byte* group_runner::local_memory() const { return state().local_memory(); }
void group_runner::run_group(index3 group, item_order& order) const { state().run_group(group, order); }
void group_runner::start_fibers(index3 group, int linear_id) const { state().start_fibers(group, linear_id, nullptr); }
void group_runner::finish_fibers() const { state().finish_fibers(); }
group_runner::context group_runner::arrive_in_group() const { return state().arrive_in_group(); }
group_runner::context group_runner::arrive_in_sub_group() const { return state().arrive_in_sub_group(); }
void group_runner::resumed(context origin) const { state().resumed(origin); }
const std::uint32_t* group_runner::publish(std::uint32_t word) const { return state().publish(word); }

}  // namespace ki::cpu
