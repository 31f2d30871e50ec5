// Shares work among OpenMP threads, when there is enough of it to pay for them.
#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <ki/detail/function_ref.hpp>

namespace ki::cpu {

/// What one kernel's points have lately cost. It decides where they run, and never a result.
struct cost_estimate {
  std::atomic<float> nanoseconds_per_point{-1};
};

/// Independent units of work, each of some number of points.
struct job {
  ki::detail::function_ref<std::int64_t, std::int64_t> run;
  cost_estimate* cost;
  std::int64_t units;
  std::int64_t points_per_unit = 1;
};

/// A job whose runs of units go to `body(begin, end)`. There is one estimate for each `Body`.
template <class Body>
job make_job(const Body& body, std::int64_t units, std::int64_t points_per_unit = 1) {
  static cost_estimate cost;
  return {body, &cost, units, points_per_unit};
}

int thread_count();

/// Whether this thread is running a job.
bool inside_job();

/// Runs every unit, and then throws the first exception that any threw.
void run(const job& work);

/// The step that this thread is running, inside `run_steps`.
std::int64_t current_step();

/// Runs the jobs in order, `steps` times over, in one parallel region.
void run_steps(std::int64_t steps, std::initializer_list<job> stages);

}  // namespace ki::cpu
