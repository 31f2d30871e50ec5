// The facts that a backend reports about its device and its kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ki/error.hpp>
#include <ki/geometry.hpp>
#include <string>
#include <string_view>

namespace ki {

/// No group is larger, whatever a backend reports.
inline constexpr std::int64_t max_supported_group_size = 4096;

/// What every backend aligns its allocations to.
inline constexpr std::size_t allocation_alignment = 128;

/// The alignment of the local memory that a backend hands to a group.
inline constexpr std::size_t local_alignment = 128;

/// What group collectives add to `grid::local_bytes`, unless the raw item has `scratch`.
inline constexpr std::size_t collective_scratch_bytes = 4096;

/// A device's limits. The defaults suit a backend that runs on host threads.
struct device_limits {
  std::int64_t max_work_group_size = 1024;
  index3 max_work_group_extent{1024, 1024, 1024};
  index3 max_num_groups{INT32_MAX, INT32_MAX, INT32_MAX};  ///< In one dispatch.
  std::int64_t max_items_per_axis = INT64_MAX;             ///< Groups times size, in one dispatch.
  std::size_t max_local_bytes = std::size_t{64} << 10;
  std::size_t max_argument_bytes = SIZE_MAX;
  std::int64_t multiprocessors = 1;
  std::int64_t sub_group_size = 1;  ///< 1 unless the raw item has sub-groups.
  std::int64_t lockstep_width = 1;  ///< Work-items that the hardware issues together; 1 on a CPU.

  friend constexpr bool operator==(const device_limits&, const device_limits&) = default;
};

/// One kernel's limits, which registers and static local memory can put below the device's.
struct kernel_limits {
  std::int64_t max_work_group_size = 0;
  std::size_t max_local_bytes = 0;
};

/// Handles with equal ids share memory and have the same limits and occupancy.
struct device_id {
  std::string_view backend;  ///< A string literal.
  int index = 0;

  friend constexpr bool operator==(const device_id&, const device_id&) = default;
};

struct device_info {
  device_id id;
  std::string name;
  device_limits limits{};
};

enum class memory_kind : std::uint8_t {
  pinned,   ///< Host memory that kernels and asynchronous copies can reach.
  unified,  ///< Memory that migrates between the host and the device.
};

enum class priority : std::uint8_t { low, normal, high };

namespace detail {

[[gnu::cold, gnu::noinline]] inline text text_of(const device_id& id) {
  return format("%.*s device %d", static_cast<int>(id.backend.size()), id.backend.data(), id.index);
}

}  // namespace detail
}  // namespace ki
