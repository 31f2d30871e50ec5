#include <omp.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <ki/cpu/threads.hpp>
#include <mutex>
#include <utility>

namespace ki::cpu {
namespace {

using clock = std::chrono::steady_clock;

thread_local bool running_job = false;
thread_local std::int64_t running_step = 0;

float nanoseconds(clock::duration elapsed) { return std::chrono::duration<float, std::nano>(elapsed).count(); }

/// The serial time above which waking the other threads pays.
float break_even_nanoseconds(int threads) { return 2000 + 150 * static_cast<float>(threads); }

float points_of(const job& work, std::int64_t units) {
  return static_cast<float>(units) * static_cast<float>(work.points_per_unit);
}

/// Negative for a kernel that has not run yet.
float expected_nanoseconds(const job& work) {
  return work.cost->nanoseconds_per_point.load(std::memory_order_relaxed) * points_of(work, work.units);
}

void note_cost(const job& work, float elapsed, std::int64_t units) {
  work.cost->nanoseconds_per_point.store(elapsed / points_of(work, units), std::memory_order_relaxed);
}

void run_units(const job& work, std::int64_t begin, std::int64_t end) {
  struct mark {
    bool outer = std::exchange(running_job, true);
    ~mark() { running_job = outer; }
  } const marked;
  if (begin < end) work.run(begin, end);
}

/// Where share `part` of `parts` starts. Shares stay the same from launch to launch, which keeps
/// each thread's data in its cache, and start on whole vectors where they are large.
std::int64_t share_start(std::int64_t units, int part, int parts) {
  if (part == parts) return units;
  const std::int64_t start = units / parts * part + std::min<std::int64_t>(units % parts, part);
  return units >= std::int64_t{1024} * parts ? start / 64 * 64 : start;
}

void run_share(const job& work, std::int64_t first) {
  const int thread = omp_get_thread_num();
  const int threads = omp_get_num_threads();
  const std::int64_t units = work.units - first;
  run_units(work, first + share_start(units, thread, threads), first + share_start(units, thread + 1, threads));
}

/// An exception must not leave a parallel region.
class first_exception {
 public:
  template <class Action>
  bool attempt(const Action& action) noexcept {
    try {
      action();
      return true;
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!caught_) caught_ = std::current_exception();
      return false;
    }
  }
  void rethrow() const {
    if (caught_) std::rethrow_exception(caught_);
  }

 private:
  std::mutex mutex_;
  std::exception_ptr caught_;
};

void run_in_parallel(const job& work, std::int64_t first, int threads) {
  first_exception failure;
  const float break_even = break_even_nanoseconds(threads);
  float own_share = 0;
  std::atomic<bool> any_share_is_long = false;
  // As scalars these travel with the region, which spares each thread a cache miss.
  const auto call = work.run.call;
  const void* const callable = work.run.callable;
  const std::int64_t units = work.units;
#pragma omp parallel
  {
    if (omp_get_thread_num() != 0) running_step = 0;
    const job own{{call, callable}, nullptr, units};
    const auto start = clock::now();
    failure.attempt([&] { run_share(own, first); });
    const float busy = nanoseconds(clock::now() - start);
    // The caller's share is the fair sample, since the others' start with cache misses.
    if (omp_get_thread_num() == 0) {
      own_share = busy;
    } else if (busy > break_even && !any_share_is_long.load(std::memory_order_relaxed)) {
      any_share_is_long.store(true, std::memory_order_relaxed);
    }
  }
  const float all_shares = own_share * static_cast<float>(std::min<std::int64_t>(threads, work.units - first));
  const float measured = std::max(all_shares, any_share_is_long ? 2 * break_even : 0);
  // Going back to one thread first moves the data to its cache, so with many points a small drop
  // counts only slowly.
  const float before = expected_nanoseconds(work);
  const bool holds_back = first == 0 && points_of(work, work.units) >= 16'384 && measured > before / 16;
  note_cost(work, holds_back ? std::max(measured, before * 0.995F) : measured, work.units - first);
  failure.rethrow();
}

/// Inside a kernel or the caller's own parallel region, the other cores already have work.
int usable_threads() { return running_job || omp_in_parallel() != 0 ? 1 : thread_count(); }

}  // namespace

int thread_count() { return omp_get_max_threads(); }

bool inside_job() { return running_job; }

std::int64_t current_step() { return running_step; }

void run(const job& work) {
  const int threads = usable_threads();
  if (threads == 1 || work.units <= 1) return run_units(work, 0, work.units);
  const float break_even = break_even_nanoseconds(threads);
  const float expected = expected_nanoseconds(work);
  if (expected < 0 || expected > break_even) return run_in_parallel(work, 0, threads);

  // Other arguments may have made the kernel heavy since, so a first part is timed.
  const std::int64_t sample = share_start(work.units, 1, 32);
  const auto start = clock::now();
  run_units(work, 0, sample);
  if (nanoseconds(clock::now() - start) > break_even / 2) return run_in_parallel(work, sample, threads);
  run_units(work, sample, work.units);
  note_cost(work, nanoseconds(clock::now() - start), work.units);
}

void run_steps(std::int64_t steps, std::initializer_list<job> stages) {
  const int threads = usable_threads();
  // A barrier costs about half of what starting a region does.
  const float break_even = break_even_nanoseconds(threads) / 2 * static_cast<float>(stages.size());

  // The first step runs as any launch does, which leaves fresh estimates.
  running_step = 0;
  float expected = 0;
  for (const job& stage : stages) {
    run(stage);
    expected += std::max(expected_nanoseconds(stage), 0.F);
  }
  std::int64_t first = 1;
  while (first < steps && (threads == 1 || expected < break_even)) {
    const std::int64_t end = first + std::min<std::int64_t>(steps - first, 32);
    const auto start = clock::now();
    for (running_step = first; running_step < end; ++running_step) {
      for (const job& stage : stages) run_units(stage, 0, stage.units);
    }
    expected = nanoseconds(clock::now() - start) / static_cast<float>(end - first);
    first = end;
  }
  if (first >= steps) return;

  first_exception failure;
  std::atomic<std::int64_t> failed_phase = INT64_MAX;
#pragma omp parallel
  {
    std::int64_t phase = 0;
    // Threads compare phases, so that all leave at the same barrier.
    for (running_step = first; running_step < steps && failed_phase >= phase; ++running_step) {
      for (const job& stage : stages) {
        if (failed_phase < phase) break;
        if (!failure.attempt([&] { run_share(stage, 0); })) failed_phase = phase;
        ++phase;
#pragma omp barrier
      }
    }
  }
  failure.rethrow();
}

}  // namespace ki::cpu
