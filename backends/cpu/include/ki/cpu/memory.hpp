// Host memory, aligned as every backend's must be.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <ki/device.hpp>
#include <ki/error.hpp>
#include <memory>

namespace ki::cpu {

inline std::shared_ptr<void> allocate_bytes(std::size_t bytes) {
  void* memory = nullptr;
  if (const int code = posix_memalign(&memory, allocation_alignment, bytes); code != 0) {
    throw backend_error("posix_memalign", code,
                        ki::detail::format("out of memory: cannot allocate %zu bytes on the host", bytes));
  }
  return {memory, [](void* held) { std::free(held); }};
}

}  // namespace ki::cpu
