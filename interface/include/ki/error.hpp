// The library's exceptions, and assertions in kernels.
#pragma once

#include <cstdarg>
#include <ki/compiler.hpp>
#include <ki/detail/text.hpp>
#include <stdexcept>
#include <string>

namespace ki {

/// A request was refused before anything ran. The backend works as before.
class KI_PROCESS_WIDE invalid_launch : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// The device or its runtime failed.
class KI_PROCESS_WIDE backend_error : public std::runtime_error {
 public:
  /// `call` must be a string literal.
  backend_error(const char* call, int code, const std::string& message)
      : std::runtime_error(message), call_(call), code_(code) {}

  /// The call that failed.
  const char* call() const noexcept { return call_; }
  /// The vendor's error code, or 0 where there is none.
  int code() const noexcept { return code_; }

 private:
  const char* call_;
  int code_;
};

namespace detail {

[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] inline void refuse(const char* pattern, ...) {
  text message;
  std::va_list values;
  va_start(values, pattern);
  message.add_list(pattern, values);
  va_end(values);
  throw invalid_launch(message.c_str());
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail(const char* call, int code, const text& message) {
  throw backend_error(call, code, message);
}

/// Reports a fault in a kernel that runs on the host.
[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] inline void fault(const char* pattern, ...) {
  text message;
  std::va_list values;
  va_start(values, pattern);
  message.add_list(pattern, values);
  va_end(values);
  fail("kernel", 0, message);
}

}  // namespace detail
}  // namespace ki

/// Checks a condition in a kernel, in every build type. A failure is a `ki::backend_error` at the
/// launch or at the next wait; on a GPU the device is unusable after it.
#ifdef KI_DEVICE_PASS
#define KI_ASSERT(...) \
  ((__VA_ARGS__) ? void() : (KI_PRINTF("%s:%d: KI_ASSERT(%s) failed\n", __FILE__, __LINE__, #__VA_ARGS__), KI_TRAP()))
#else
#define KI_ASSERT(...) \
  ((__VA_ARGS__) ? void() : ::ki::detail::fault("%s:%d: KI_ASSERT(%s) failed", __FILE__, __LINE__, #__VA_ARGS__))
#endif
