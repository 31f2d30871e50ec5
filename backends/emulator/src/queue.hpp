// An emulated device's memory, and its queues of deferred work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <ki/emulator.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace ki::emulator {

/// One lock for all emulated devices, since a queue may wait for any other.
inline std::unique_lock<std::recursive_mutex> lock_emulator() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

struct emulated_device {
  profile gpu;
  device_info info;
  std::vector<queue*> queues{};
  std::multimap<std::uintptr_t, std::size_t> reachable{};  ///< The start and size of each allocation and pinning.
  std::size_t allocated_bytes = 0;
};

class queue {
 public:
  queue(std::shared_ptr<emulated_device> owner, schedule how) : device_(std::move(owner)), how_(how) {
    const auto lock = lock_emulator();
    device_->queues.push_back(this);
  }
  ~queue() {
    const auto lock = lock_emulator();
    run_until(end());
    std::erase(device_->queues, this);
  }
  queue(const queue&) = delete;
  queue& operator=(const queue&) = delete;

  const std::shared_ptr<emulated_device>& device() const { return device_; }
  const schedule& how() const { return how_; }

  /// Returns the position after the work.
  std::uint64_t push(std::function<void()> work) {
    const auto lock = lock_emulator();
    // Like a device's, the queue is finite.
    if (pending_.size() >= most_pending) run_until(end());
    pending_.push_back(std::move(work));
    return end();
  }

  /// Holds something until the work queued so far is done.
  void hold(const std::shared_ptr<void>& memory) {
    if (!pending_.empty()) pending_.emplace_back([memory] {});
  }

  std::uint64_t end() const { return done_ + pending_.size(); }

  /// Later work still runs after a fault, which is kept for the next wait.
  void run_until(std::uint64_t position) {
    while (done_ < position) {
      const std::function<void()> work = std::move(pending_.front());
      pending_.pop_front();
      ++done_;
      try {
        work();
      } catch (...) {
        if (!fault_) fault_ = std::current_exception();
      }
    }
  }

  void wait_until(std::uint64_t position) {
    run_until(position);
    if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
  }

 private:
  static constexpr std::size_t most_pending = 1 << 16;

  std::shared_ptr<emulated_device> device_;
  schedule how_;
  std::deque<std::function<void()>> pending_;
  std::uint64_t done_ = 0;
  std::exception_ptr fault_;
};

}  // namespace ki::emulator
