// Catching what kernels print.
#pragma once

#include <functional>
#include <string>

namespace ki::conformance {

/// What the process writes to standard output during the action, which is then not shown.
std::string printed_by(const std::function<void()>& action);

/// Ends that early, from any thread, so that an action that hangs can be reported.
void restore_output();

}  // namespace ki::conformance
