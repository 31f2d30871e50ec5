// Waiting, further queues, and events.
#pragma once

#include <chrono>
#include <ki/concepts.hpp>
#include <ki/detail/recording.hpp>
#include <ki/device.hpp>
#include <ki/print.hpp>
#include <string>

namespace ki {

/// The event of a queue whose work is done by the time it is recorded.
struct finished_event {
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();

  void synchronize() const {}
  std::chrono::duration<double> since(const finished_event& start) const { return time - start.time; }
};

/// Returns once all work on the queue is done, or throws the error that stopped it.
template <Backend B>
void synchronize(const B& be) {
  detail::refuse_if_recording(be, "a wait");
  be.synchronize();
}

/// Whether the backend works on this machine: its `available()`, or true if it has none.
template <Backend B>
bool is_available() {
  if constexpr (requires { B::available(); }) {
    return B::available();
  } else {
    return true;
  }
}

/// One line on the device, for people.
template <Backend B>
std::string describe(const B& be) {
  return to_string(be.device());
}

/// A handle with a queue of its own on the same device; the same queue if the backend has only one.
template <Backend B>
B new_queue(const B& be, [[maybe_unused]] priority urgency = priority::normal) {
  if constexpr (HasQueues<B>) {
    return be.new_queue(urgency);
  } else {
    return be;
  }
}

/// Marks the work queued so far. The event has `synchronize()`, and `since(earlier)` in seconds,
/// which waits for both.
template <Backend B>
auto record_event(const B& be) {
  detail::refuse_if_recording(be, "an event");
  if constexpr (HasQueues<B>) {
    return be.record_event();
  } else {
    be.synchronize();
    return finished_event{};
  }
}

template <Backend B>
using event_t = decltype(record_event(std::declval<const B&>()));

/// Makes later work on this queue wait for an event of any queue. The host does not wait.
template <Backend B>
void wait_for(const B& be, [[maybe_unused]] const event_t<B>& event) {
  detail::refuse_if_recording(be, "a wait for an event");
  if constexpr (HasQueues<B>) be.wait_for(event);
}

}  // namespace ki
