// What a kernel tells its compiler or a profiler: attributes, a name, and when to load.
#pragma once

#include <concepts>
#include <ki/compiler.hpp>
#include <ki/concepts.hpp>
#include <ki/geometry.hpp>
#include <type_traits>
#include <utility>

namespace ki {
namespace detail {

template <class Kernel>
constexpr attributes attributes_of() {
  if constexpr (requires { Kernel::attributes; }) {
    static_assert(std::same_as<decltype(Kernel::attributes), const attributes>,
                  "ki: a kernel's attributes must be a static constexpr ki::attributes");
    constexpr attributes given = Kernel::attributes;
    constexpr auto is_valid = [](static_size size) { return size.x >= 0 && size.y >= 1 && size.z >= 1; };
    static_assert(
        is_valid(given.required_work_group_size) && is_valid(given.max_num_groups) && given.max_work_group_size >= 0,
        "ki: every size in ki::attributes must be positive");
    return given;
  } else {
    return {};
  }
}

template <attributes Given, class Kernel>
struct attributed_kernel {
  static constexpr ki::attributes attributes = Given;
  Kernel wrapped_kernel;
};

template <class Kernel>
struct named_kernel {
  static constexpr ki::attributes attributes = attributes_of<Kernel>();
  const char* trace_name;
  Kernel wrapped_kernel;
};

template <class Kernel>
const auto& unwrap(const Kernel& kernel) {
  if constexpr (requires { kernel.wrapped_kernel; }) {
    return unwrap(kernel.wrapped_kernel);
  } else {
    return kernel;
  }
}

/// A profiler's range for as long as it lives, if the kernel has a name and the backend traces.
template <class B, class Kernel>
class trace_scope {
 public:
  trace_scope(const B& /*be*/, [[maybe_unused]] const Kernel& kernel) {
    if constexpr (active) B::begin_trace(kernel.trace_name);
  }
  ~trace_scope() {
    if constexpr (active) B::end_trace();
  }
  trace_scope(const trace_scope&) = delete;
  trace_scope& operator=(const trace_scope&) = delete;

 private:
  static constexpr bool active = HasTracing<B> && requires(const Kernel& kernel) { kernel.trace_name; };
};

}  // namespace detail

/// Gives a lambda what a kernel class declares as `static constexpr ki::attributes attributes`.
template <attributes Given, class Kernel>
  requires std::is_class_v<Kernel>
auto with(Kernel kernel) {
  return detail::attributed_kernel<Given, Kernel>{std::move(kernel)};
}

/// Names a kernel for NVTX and ROCTx; it goes outside `ki::with`. Without KI_TRACE it costs nothing.
template <class Kernel>
  requires std::is_class_v<Kernel> || std::is_pointer_v<Kernel>
detail::named_kernel<Kernel> named(const char* name, Kernel kernel) {
  return {name, std::move(kernel)};
}

/// Asks that the reads above it start here, together. nvcc otherwise starts each where its value is first used,
/// which after a division is one more trip to memory. It changes no result, and orders nothing between work-items.
KI_INLINE void load_now() { compiler::load_now(); }

}  // namespace ki
