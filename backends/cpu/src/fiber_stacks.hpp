// The stacks of one thread's fibers.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ki/cpu/group_runner.hpp>
#include <ki/error.hpp>

namespace ki::cpu {

/// One mapping, since a guard page for each stack would pass Linux's limit on mappings at 32
/// threads. Only the lowest stack has one. The others end in a pattern, which lies just above the
/// top of the next stack down, on a page that is in use anyway.
class fiber_stacks {
 public:
  fiber_stacks()
      : memory_(static_cast<std::byte*>(mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0))) {
    if (memory_ == MAP_FAILED) {
      throw backend_error("mmap", errno,
                          ki::detail::format("out of memory: no room for %zu bytes of fiber stacks", mapped_bytes));
    }
    mprotect(memory_, guard_bytes, PROT_NONE);
    madvise(memory_, mapped_bytes, MADV_NOHUGEPAGE);  // A stack seldom touches a second page.
  }
  ~fiber_stacks() { munmap(memory_, mapped_bytes); }
  fiber_stacks(const fiber_stacks&) = delete;
  fiber_stacks& operator=(const fiber_stacks&) = delete;

  std::byte* bottom(int stack) const {
    return memory_ + guard_bytes + static_cast<std::size_t>(stack) * stride + pattern_bytes;
  }
  std::byte* top(int stack) const { return bottom(stack) + usable_bytes; }

  void mark(int stack) const {
    std::fill_n(reinterpret_cast<std::uint64_t*>(bottom(stack) - pattern_bytes), pattern_words, pattern);
  }

  /// `frame` is an address in the fiber's current frame.
  static bool has_overflowed(const std::byte* bottom, const void* frame) {
    const auto* end = reinterpret_cast<const std::uint64_t*>(bottom - pattern_bytes);
    return frame < bottom || end[0] != pattern || end[1] != pattern || end[2] != pattern || end[3] != pattern;
  }

  static constexpr std::size_t usable_bytes = fiber_stack_bytes + 4096 + 256;

 private:
  static constexpr std::uint64_t pattern = 0xa55a'0ff5'7ac4'e4d5;
  static constexpr std::size_t pattern_words = 4;
  static constexpr std::size_t pattern_bytes = 64;
  static constexpr std::size_t guard_bytes = std::size_t{1} << 20;
  /// An odd number of pages and of cache lines, so that the stacks spread over the sets of the TLB and the cache.
  static constexpr std::size_t stride = usable_bytes + pattern_bytes;
  static constexpr std::size_t mapped_bytes = guard_bytes + max_group_size * stride;

  std::byte* memory_;
};

}  // namespace ki::cpu
