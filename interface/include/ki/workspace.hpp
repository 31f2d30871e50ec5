// The memory that reductions and scans keep from call to call.
#pragma once

#include <cstdint>
#include <ki/buffer.hpp>
#include <mutex>

namespace ki {

/// A backend with `HasWorkspace` holds one for each queue, and never looks inside.
struct workspace {
  std::mutex mailbox_mutex;
  buffer<std::uint64_t> mailbox;
  std::mutex result_mutex;
  buffer<std::uint64_t> result;  ///< Pinned.
};

}  // namespace ki
