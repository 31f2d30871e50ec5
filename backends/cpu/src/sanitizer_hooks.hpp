// Tells AddressSanitizer which stack is in use.
#pragma once

#include <array>
#include <cstddef>
#include <ki/cpu/group_runner.hpp>
#include <utility>

// Weak, so that a program built with AddressSanitizer works with a library that was not.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* size);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace ki::cpu {

/// Work-items are named by their linear ids. The host is the one on the thread's own stack.
class sanitizer_hooks {
 public:
  static bool are_needed() { return __sanitizer_start_switch_fiber != nullptr; }

  /// `bottom` is null for the host's stack.
  void start_switch(int from, bool comes_back, const void* bottom, std::size_t bytes) {
    __sanitizer_start_switch_fiber(comes_back ? &fake_stacks_[from] : nullptr,
                                   bottom != nullptr ? bottom : host_bottom_, bottom != nullptr ? bytes : host_bytes_);
  }

  void finish_switch(int to, bool from_host) {
    __sanitizer_finish_switch_fiber(std::exchange(fake_stacks_[to], nullptr), from_host ? &host_bottom_ : nullptr,
                                    from_host ? &host_bytes_ : nullptr);
  }

 private:
  const void* host_bottom_ = nullptr;
  std::size_t host_bytes_ = 0;
  std::array<void*, max_group_size> fake_stacks_{};
};

}  // namespace ki::cpu
