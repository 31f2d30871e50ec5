// The GPU backend over the fake runtime, given native kernels, with the faults that lie in those.
#pragma once

#include <cstddef>
#include <functional>
#include <ki/gpu/code_object.hpp>
#include <tuple>

#include "../faults.hpp"
#include "fake_runtime.hpp"

namespace faulty::gpu {

/// The work-item of a `__global__` function. These have no barriers, so each runs to its end.
inline const ki::cpu::raw_item* running = nullptr;

/// What the handle of a native kernel points to.
struct native_code {
  int max_group_size;
  std::function<ki::fake::item_function(void** arguments, std::size_t local_bytes)> bind;
  mutable std::size_t allowed_local_bytes = std::size_t{48} << 10;
};

/// Finds a `__global__` function's code, or adds it.
ki::gpu::kernel_handle handle_of(const void* function, const decltype(native_code::bind)& bind);

struct runtime : ki::fake::runtime {
  using module_handle = native_code*;
  static module_handle load_module(const char* path);
  static void unload_module(module_handle loaded) noexcept { delete loaded; }
  static const void* find_kernel(module_handle loaded, const char* symbol);

  static ki::gpu::device_facts describe(int device);
  static ki::gpu::kernel_facts inspect(ki::gpu::kernel_handle kernel);
  static void allow_local_bytes(ki::gpu::kernel_handle kernel, std::size_t bytes);
  static void launch(ki::gpu::kernel_handle kernel, ki::grid shape, void** arguments, stream queue);
  static bool try_edit(executable_graph ready, graph_node node, const ki::gpu::command& work) {
    return !work.kernel.from_module && ki::fake::runtime::try_edit(ready, node, work);
  }
};

template <class... Parameters>
struct global_function : ki::gpu::native_kernel<Parameters...> {
  template <class... Args>
  auto bind(const Args&... arguments) const {
    return ki::gpu::native_kernel<Parameters...>::bind(
        (is(fault::native_integers_narrowed) ? through_32_bits(arguments) : arguments)...);
  }
};

struct backend : ki::gpu::backend<runtime> {
  using base = ki::gpu::backend<runtime>;

  backend() = default;
  backend(const base& handle) : base(handle) {}

  template <class... Parameters>
  auto native_kernel(const ki::gpu::native_kernel<Parameters...>& loaded) const {
    return base::native_kernel(loaded);
  }

  template <class... Parameters>
  global_function<Parameters...> native_kernel(void (*kernel)(Parameters...)) const {
    global_function<Parameters...> found{base::native_kernel(kernel)};
    found.function.handle = gpu::handle_of(found.function.handle.address, [kernel](void** next, std::size_t /*bytes*/) {
      return [kernel, values = std::tuple{*static_cast<Parameters*>(*next++)...}](const ki::cpu::raw_item& item) {
        running = &item;
        std::apply(kernel, values);
      };
    });
    return found;
  }
};

}  // namespace faulty::gpu
