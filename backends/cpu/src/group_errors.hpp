// What a kernel with barriers can get wrong, in words.
#pragma once

#include <exception>
#include <ki/cpu/group_runner.hpp>
#include <ki/error.hpp>
#include <string>

namespace ki::cpu {

inline std::exception_ptr kernel_error(const std::string& message) {
  return std::make_exception_ptr(backend_error("kernel", 0, message));
}

inline std::exception_ptr stack_overflow(const std::string& item) {
  return kernel_error(
      ki::detail::format("stack overflow: %s used more than the %zu KiB that a work-item has in a kernel with barriers",
                         item.c_str(), fiber_stack_bytes >> 10));
}

inline std::exception_ptr deadlock(barrier_scope scope, int arrived, int members, const std::string& absent) {
  return kernel_error(
      ki::detail::format("only %d of the %d work-items of a %s reached a barrier or collective: %s did not", arrived,
                         members, scope == barrier_scope::group ? "group" : "sub-group", absent.c_str()));
}

}  // namespace ki::cpu
