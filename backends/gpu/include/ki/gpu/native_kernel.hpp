// Kernels that users already have: __global__ functions, and symbols of compiled code objects.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ki/detail/arguments.hpp>
#include <ki/gpu/runtime.hpp>
#include <ki/local.hpp>
#include <ki/view.hpp>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace ki::gpu {

struct native_function {
  kernel_handle handle;
  std::uintptr_t identity = 0;        ///< Never reused, unlike the address of a kernel that is unloaded.
  int device = -1;                    ///< -1 for one that runs on every device.
  std::shared_ptr<void> code_object;  ///< Keeps it loaded.
};

/// A native kernel with its parameters.
template <class... Parameters>
struct native_entry {
  static constexpr ki::attributes attributes{};
  static constexpr std::size_t argument_bytes = (sizeof(Parameters) + ... + 0);

  native_function function;
  ki::detail::pack<Parameters...> parameters;
  ki::detail::local_request request;

  void place(const geometry& /*chosen*/, const index3& /*first*/) const {}
  std::uintptr_t native_identity() const { return function.identity; }
  ki::detail::local_request local() const { return request; }
};

/// A native kernel with the types of its parameters. In a launch, a buffer or view becomes a
/// pointer where the parameter is one, and `ki::local` arguments after the last parameter give the
/// size of its `extern __shared__` memory.
template <class... Parameters>
struct native_kernel {
  native_function function;

  template <class... Args>
  native_entry<Parameters...> bind(const Args&... arguments) const {
    static_assert(((ki::detail::LocalArgument<Args> ? 0 : 1) + ... + 0) == sizeof...(Parameters),
                  "ki::launch: give a native kernel one argument for each of its parameters, then any ki::local");
    return {function, leading(std::forward_as_tuple(arguments...), std::index_sequence_for<Parameters...>()),
            ki::detail::request_local(arguments...)};
  }

 private:
  template <class Parameter, class A>
  static Parameter as_parameter(const A& argument) {
    if constexpr (ki::detail::is_view<A> && std::is_pointer_v<Parameter>) {
      return argument.data();
    } else {
      static_assert(std::is_convertible_v<A, Parameter>,
                    "ki::launch: an argument does not convert to the native kernel's parameter");
      if constexpr (std::is_integral_v<A> && std::is_integral_v<Parameter> && !std::is_same_v<Parameter, bool>) {
        if (std::cmp_not_equal(+static_cast<Parameter>(argument), +argument)) {
          ki::detail::refuse("the argument %s does not fit the native kernel's parameter of %zu bytes",
                             std::to_string(argument).c_str(), sizeof(Parameter));
        }
      }
      return static_cast<Parameter>(argument);
    }
  }

  template <class Tuple, std::size_t... Position>
  static ki::detail::pack<Parameters...> leading([[maybe_unused]] const Tuple& all,
                                                 std::index_sequence<Position...> /*order*/) {
    return {{as_parameter<Parameters>(std::get<Position>(all))}...};
  }
};

}  // namespace ki::gpu
