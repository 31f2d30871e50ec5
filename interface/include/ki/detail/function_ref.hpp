// A reference to a callable of any type, so that the code which calls it is compiled once.
#pragma once

#include <concepts>

namespace ki::detail {

/// The callable must outlive it.
template <class... Args>
struct function_ref {
  void (*call)(const void*, Args...) = nullptr;
  const void* callable = nullptr;

  function_ref() = default;
  function_ref(void (*function)(const void*, Args...), const void* context) : call(function), callable(context) {}
  template <std::invocable<Args...> Callable>
  function_ref(const Callable& target)
      : call([](const void* held, Args... arguments) { (*static_cast<const Callable*>(held))(arguments...); }),
        callable(&target) {}

  explicit operator bool() const { return call != nullptr; }
  void operator()(Args... arguments) const { call(callable, arguments...); }
};

}  // namespace ki::detail
