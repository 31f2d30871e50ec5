// What a stream and a graph both take: a launch or a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ki/detail/function_ref.hpp>
#include <ki/geometry.hpp>
#include <ki/gpu/runtime.hpp>

namespace ki::gpu {

enum class command_kind : std::uint8_t { launch, dependent_launch, copy };

struct command {
  command_kind kind;
  kernel_handle kernel{};
  const grid* shape = nullptr;
  void** arguments = nullptr;
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t bytes = 0;
};

template <Runtime R>
void enqueue(const command& work, typename R::stream queue) {
  if (work.kind == command_kind::copy) return R::copy(work.to, work.from, work.bytes, queue);
  if constexpr (R::has_dependent_launch) {
    if (work.kind == command_kind::dependent_launch)
      return R::launch_dependent(work.kernel, *work.shape, work.arguments, queue);
  }
  R::launch(work.kernel, *work.shape, work.arguments, queue);
}

/// Takes commands in place of a stream. The device is current while it does.
using command_sink = ki::detail::function_ref<const command&>;

}  // namespace ki::gpu
