#include <cstddef>
#include <cstdint>
#include <exception>
#include <ki/cpu/group_runner.hpp>
#include <ki/print.hpp>
#include <memory>
#include <string>
#include <utility>

#include "scheduler.hpp"

namespace ki::cpu {
namespace {

/// A thread keeps its scheduler between launches, until its thread-local objects are destroyed.
struct spare_scheduler {
  static inline thread_local bool is_gone = false;
  std::unique_ptr<scheduler> held;
  ~spare_scheduler() { is_gone = true; }
};

thread_local spare_scheduler spare;

}  // namespace

std::string name_of_item(const group_job& job, const index3& group, const index3& local_id) {
  index3 whole_group;
  index3 global_id;
  for (int axis = 0; axis < 3; ++axis) {
    whole_group[axis] = job.first_group[axis] + group[axis];
    global_id[axis] = whole_group[axis] * job.shape.work_group_size[axis] + local_id[axis];
  }
  return "work-item " + to_string(local_id) + " of group " + to_string(whole_group) + " with global id " +
         to_string(global_id);
}

void group_runner::with(const group_job& job, ki::detail::function_ref<group_runner> use) {
  // Taken rather than borrowed, since a kernel may itself launch.
  std::unique_ptr<scheduler> state = spare_scheduler::is_gone ? nullptr : std::move(spare.held);
  if (state == nullptr) state = std::make_unique<scheduler>();
  state->start_job(job);
  std::exception_ptr failure;
  try {
    use(group_runner(state.get()));
  } catch (...) {
    failure = std::current_exception();
  }
  if (failure) failure = state->abandon(failure);
  if (!spare_scheduler::is_gone) spare.held = std::move(state);
  if (failure) std::rethrow_exception(failure);
}

std::byte* group_runner::local_memory() const { return state_->local_memory(); }
void group_runner::run_group(index3 group, item_order& order) const { state_->run_group(group, order); }
void group_runner::start_fibers(scheduler* state, index3 group, int linear_id) {
  state->start_fibers(group, linear_id);
}
void group_runner::finish_fibers() const { state_->finish_fibers(); }
group_runner::transfer group_runner::arrive(scheduler* state, barrier_scope scope) { return state->arrive(scope); }
void group_runner::resumed(scheduler* state, context origin) { state->resumed(origin); }
const std::uint32_t* group_runner::publish(scheduler* state, std::uint32_t word) { return state->publish(word); }

}  // namespace ki::cpu
