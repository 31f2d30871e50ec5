// Turns a kernel and the caller's arguments into one value that can travel to a device.
#pragma once

#include <cstddef>
#include <ki/buffer.hpp>
#include <ki/compiler.hpp>
#include <ki/kernel.hpp>
#include <type_traits>
#include <utility>

namespace ki::detail {

/// Gives the form in which the kernel receives an argument.
template <class B>
struct argument_converter {
  const B& be;

  template <class A>
  auto operator()(A&& argument) const {
    if constexpr (is_buffer<std::remove_cvref_t<A>>) {
      claim_storage(be, argument.storage(), argument.device());
      return argument.view();
    } else if constexpr (requires { argument.kernel_argument(*this); }) {
      return argument.kernel_argument(*this);
    } else {
      static_assert(!std::is_array_v<std::remove_reference_t<A>>,
                    "ki: a built-in array would arrive as a host pointer: pass a std::array or a ki::buffer");
      static_assert(compiler::copies_to_device<std::decay_t<A>> && std::is_copy_constructible_v<std::decay_t<A>>,
                    "ki: a kernel argument must be trivially copyable: put a container's data in a ki::buffer with "
                    "ki::to_device, or give a struct of buffers a kernel_argument(convert) member");
      return std::decay_t<A>(argument);
    }
  }
};

template <class B, class A>
using converted_t = decltype(std::declval<argument_converter<B>>()(std::declval<A&>()));

/// A copy of a callable.
template <class Callable, bool AsBytes>
class held {
 public:
  explicit held(const Callable& callable) : callable_(callable) {}
  KI_INLINE const Callable& get() const { return callable_; }

 private:
  Callable callable_;
};

/// For a lambda that only a device will call, its bytes: a real copy would allocate.
template <class Callable>
class held<Callable, true> {
 public:
  explicit held(const Callable& callable) {
    __builtin_memcpy(bytes_, static_cast<const void*>(&callable), sizeof bytes_);
  }
  KI_INLINE const Callable& get() const { return *reinterpret_cast<const Callable*>(bytes_); }

 private:
  alignas(Callable) unsigned char bytes_[sizeof(Callable)];
};

template <class Raw>
concept OffHostItem = Raw::runs_off_host;

template <class B>
concept RunsOffHost = OffHostItem<typename B::raw_item>;

template <class Raw, class Callable>
using held_t = held<Callable, OffHostItem<Raw> && compiler::is_wrapped_lambda<Callable>>;

template <class B, class Callable>
auto hold(const Callable& callable) {
  static_assert(compiler::copies_to_device<Callable> && std::is_copy_constructible_v<Callable>,
                "ki: a kernel must be trivially copyable: capture views and plain values, not buffers or containers");
  return held_t<typename B::raw_item, Callable>(callable);
}

template <std::size_t Position, class T>
struct slot {
  T value;
};

/// A trivially copyable tuple.
template <class Positions, class... T>
struct pack_of;

template <std::size_t... Position, class... T>
struct pack_of<std::index_sequence<Position...>, T...> : slot<Position, T>... {
  template <class Use>
  KI_INLINE decltype(auto) apply(const Use& use) const {
    return use(static_cast<const slot<Position, T>&>(*this).value...);
  }
};

template <class... T>
using pack = pack_of<std::index_sequence_for<T...>, T...>;

template <class Held, class... Args>
struct bound_kernel {
  using kernel_type = std::remove_cvref_t<decltype(std::declval<Held>().get())>;
  Held kernel;
  pack<Args...> arguments;

  /// Calls the kernel with `first`, then `rest` in place of the arguments.
  template <class First, class... Rest>
  KI_FLATTEN KI_PASS_THROUGH KI_FUNCTION decltype(auto) call_with(const First& first, const Rest&... rest) const {
    return kernel.get()(first, rest...);
  }

  template <class First>
  KI_PASS_THROUGH KI_FUNCTION decltype(auto) operator()(const First& first) const {
    return call_in_order(first, std::index_sequence_for<Args...>());
  }

 private:
  template <class First, std::size_t... Position>
  KI_PASS_THROUGH KI_FUNCTION decltype(auto) call_in_order(const First& first,
                                                           std::index_sequence<Position...> /*order*/) const {
    return call_with(first, static_cast<const slot<Position, Args>&>(arguments).value...);
  }
};

template <class Kernel>
using unwrapped_t = std::remove_cvref_t<decltype(unwrap(std::declval<const Kernel&>()))>;

template <class B, class Kernel, class... Args>
bound_kernel<held_t<typename B::raw_item, unwrapped_t<Kernel>>, converted_t<B, Args>...> bind(const B& be,
                                                                                              const Kernel& kernel,
                                                                                              Args&... arguments) {
  [[maybe_unused]] const argument_converter<B> convert{be};
  return {hold<B>(unwrap(kernel)), {{convert(arguments)}...}};
}

}  // namespace ki::detail
