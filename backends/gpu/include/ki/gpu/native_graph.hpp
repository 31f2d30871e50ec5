// A chain of commands as the runtime's own graph.
#pragma once

#include <concepts>
#include <cstddef>
#include <ki/gpu/command.hpp>
#include <ki/gpu/device_state.hpp>
#include <ki/gpu/runtime.hpp>
#include <utility>
#include <vector>

namespace ki::gpu {

/// A runtime that can change one node of a graph that is ready to launch. Queued launches keep the old one.
template <class R>
concept EditsGraphs = requires(typename R::stream capturing, typename R::executable_graph ready, const command& work) {
  { R::try_edit(ready, R::last_captured(capturing), work) } -> std::same_as<bool>;
};

template <Runtime R>
class native_graph {
 public:
  /// `list(sink)` gives the sink every command, and may be called twice. After an exception the
  /// graph must be written again before it is launched.
  template <std::invocable<command_sink> List>
  void write(device_state<R>& device, const List& list) {
    if constexpr (EditsGraphs<R>) {
      const device_scope<R> scope(device.index());
      if (ready_ && edit(list)) return;
    }
    std::vector<node> nodes;
    auto captured = device.capture([&](typename R::stream capturing) {
      list([&](const command& work) {
        enqueue<R>(work, capturing);
        if constexpr (EditsGraphs<R>) nodes.push_back({work.kind, R::last_captured(capturing)});
      });
    });
    const device_scope<R> scope(device.index());
    ready_ = executable(R::instantiate(captured.get()));
    source_ = std::move(captured);
    nodes_ = std::move(nodes);
  }

  void launch(typename R::stream queue) const { R::launch_graph(ready_.get(), queue); }

 private:
  using executable = owned<typename R::executable_graph, R::destroy_executable>;
  struct node {
    command_kind kind;
    typename R::graph_node handle;
  };

  /// The edges stay, so each command must be of its node's kind.
  template <class List>
  bool edit(const List& list) {
    std::size_t next = 0;
    bool fits = true;
    list([&](const command& work) {
      fits = fits && next < nodes_.size() && nodes_[next].kind == work.kind &&
             R::try_edit(ready_.get(), nodes_[next].handle, work);
      ++next;
    });
    return fits && next == nodes_.size();
  }

  owned<typename R::graph, R::destroy_graph> source_;  ///< It owns the nodes.
  executable ready_;
  std::vector<node> nodes_;
};

}  // namespace ki::gpu
