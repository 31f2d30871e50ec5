#include "faulty_gpu.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <utility>

// The linker marks the ends of the section that __launch_bounds__(256) puts a function in.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char __start_launch_bounds_256[], __stop_launch_bounds_256[];

namespace faulty::gpu {
namespace {

/// Every native kernel's handle is marked as a module's.
const native_code& code_of(ki::gpu::kernel_handle kernel) { return *static_cast<const native_code*>(kernel.address); }

/// The kernel of loaded_kernels.cpp. As on AMD's devices, local memory past the group's share reads as 0.
ki::fake::item_function reverse_in_groups(void** arguments, std::size_t local_bytes) {
  int* values = *static_cast<int**>(arguments[0]);
  const int count = *static_cast<int*>(arguments[1]);
  return [=, room = static_cast<std::int64_t>(local_bytes / sizeof(int))](const ki::cpu::raw_item& item) {
    auto* tile = reinterpret_cast<int*>(item.memory);
    const std::int64_t i = item.group.x * item.size.x + item.id.x;
    const std::int64_t mirror = item.size.x - 1 - item.id.x;
    if (item.id.x < room) tile[item.id.x] = i < count ? values[i] : -1;
    item.barrier();
    if (i < count) values[i] = mirror < room ? tile[mirror] : 0;
  };
}

ki::fake::item_function already_bound(void** arguments) { return *static_cast<ki::fake::item_function*>(*arguments); }

}  // namespace

ki::gpu::kernel_handle handle_of(const void* function, const decltype(native_code::bind)& bind) {
  static std::map<const void*, native_code> known;
  const bool is_bounded = function >= __start_launch_bounds_256 && function < __stop_launch_bounds_256;
  return {&known.try_emplace(function, native_code{is_bounded ? 256 : 1024, bind}).first->second, true};
}

/// A code object here is a file that names its architecture.
runtime::module_handle runtime::load_module(const char* path) {
  std::string architecture;
  std::ifstream(path) >> architecture;
  if (architecture != "fake" && !is(fault::architecture_not_checked)) check(fakeErrorNoBinaryForGpu, "ModuleLoad");
  return new native_code{1024, reverse_in_groups};
}

const void* runtime::find_kernel(module_handle loaded, const char* symbol) {
  if (std::string(symbol) == "reverse_in_groups") return loaded;
  if (is(fault::missing_symbol_taken_for_a_bad_file)) check(fakeErrorInvalidValue, "ModuleGetFunction");
  return nullptr;
}

ki::gpu::device_facts runtime::describe(int device) {
  ki::gpu::device_facts facts = ki::fake::runtime::describe(device);
  if (is(fault::native_grid_clipped)) facts.info.limits.max_num_groups.y = INT32_MAX;
  return facts;
}

ki::gpu::kernel_facts runtime::inspect(ki::gpu::kernel_handle kernel) {
  if (!kernel.from_module) return ki::fake::runtime::inspect(kernel);
  return {is(fault::launch_bounds_ignored) ? 1024 : code_of(kernel).max_group_size};
}

void runtime::allow_local_bytes(ki::gpu::kernel_handle kernel, std::size_t bytes) {
  if (kernel.from_module && !is(fault::large_local_memory_not_enabled)) code_of(kernel).allowed_local_bytes = bytes;
}

void runtime::launch(ki::gpu::kernel_handle kernel, ki::grid shape, void** arguments, stream queue) {
  if (!kernel.from_module) return ki::fake::runtime::launch(kernel, shape, arguments, queue);
  if (is(fault::native_grid_axes_swapped)) std::swap(shape.num_groups.x, shape.num_groups.z);
  if (is(fault::native_group_flattened)) shape.work_group_size = {shape.work_group_size.count(), 1, 1};
  if (is(fault::native_grid_clipped)) shape.num_groups.y = std::min<std::int64_t>(shape.num_groups.y, 65'535);

  static const stream first_queue = queue;
  if (is(fault::native_launch_skips_capture)) queue = first_queue;

  const native_code& code = code_of(kernel);
  const std::size_t dynamic_bytes = shape.local_bytes - ki::collective_scratch_bytes;
  if (dynamic_bytes > code.allowed_local_bytes) check(fakeErrorInvalidValue, "ModuleLaunchKernel");
  ki::fake::item_function run = code.bind(arguments, is(fault::dynamic_local_memory_dropped) ? 0 : dynamic_bytes);
  const ki::fake::kernel described{code.max_group_size, already_bound};
  void* bound = &run;
  ki::fake::runtime::launch({&described}, shape, &bound, queue);
}

}  // namespace faulty::gpu
