// Recording work once and replaying it many times.
#pragma once

#include <concepts>
#include <ki/concepts.hpp>
#include <ki/detail/recording.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace ki {
namespace detail {

template <class B>
class recorded_calls final : public recording {
 public:
  void keep(const std::shared_ptr<void>& memory) override { kept_.push_back(memory); }

  void run_on(const B& be) const {
    for (const command& next : commands_) next.run(next.call.get(), &be);
  }

 private:
  struct command {
    std::unique_ptr<void, void (*)(void*)> call;
    void (*run)(const void*, const void*);
  };

  void push(void* call, void (*destroy)(void*), void (*run)(const void*, const void*)) override {
    commands_.push_back({{call, destroy}, run});
  }

  std::vector<std::shared_ptr<void>> kept_;
  std::vector<command> commands_;
};

template <class B>
struct native_graph_of {
  struct type {};
};

template <HasGraphs B>
struct native_graph_of<B> {
  using type = typename B::native_graph;
};

}  // namespace detail

/// Recorded work on one queue. It keeps alive the buffers that were passed to that work, but not
/// the memory behind views. One thread at a time may use it.
template <KernelInterface B>
class graph {
 public:
  /// The same as `ki::capture`.
  template <std::invocable Work>
  graph(B be, Work&& work) : backend_(std::move(be)) {
    update(std::forward<Work>(work));
  }
  graph(graph&&) noexcept = default;
  graph& operator=(graph&&) noexcept = default;
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;
  ~graph() = default;

  /// Queues the recorded work. Inside a capture, records it again.
  void replay() const {
    if (recorded_ == nullptr) detail::refuse("a graph that was moved from cannot be replayed");
    if (detail::recording* outer = detail::recording_on(backend_)) {
      outer->add<B>([recorded = recorded_](const B& target) { recorded->run_on(target); });
      return;
    }
    if constexpr (HasGraphs<B>) {
      if (is_native_) return backend_.launch_graph(native_);
    }
    recorded_->run_on(backend_);
  }

  /// Replaces the recording. Replays already queued are not affected, and after an exception the
  /// graph does what it did before. It is quickest when only arguments and sizes have changed.
  template <std::invocable Work>
  void update(Work&& work) {
    auto fresh = std::make_shared<detail::recorded_calls<B>>();
    {
      const detail::capture_scope scope(backend_, fresh.get());
      std::forward<Work>(work)();
    }
    if constexpr (HasGraphs<B>) {
      is_native_ = false;
      backend_.build_graph(native_, [&](const B& target) { fresh->run_on(target); });
      is_native_ = true;
    }
    recorded_ = std::move(fresh);
  }

 private:
  B backend_;
  std::shared_ptr<const detail::recorded_calls<B>> recorded_;
  [[no_unique_address]] typename detail::native_graph_of<B>::type native_;
  bool is_native_ = false;  ///< A build that fails may leave the native graph half changed.
};

/// Records the library calls that this thread makes on this queue during `work()`, with copies of
/// their arguments, and runs none of them. A wait or a copy with pageable memory is refused.
template <Backend B, std::invocable Work>
graph<B> capture(const B& be, Work&& work) {
  return {be, std::forward<Work>(work)};
}

}  // namespace ki
