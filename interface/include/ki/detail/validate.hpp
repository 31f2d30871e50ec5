// The launch rules, as pure functions: each either returns or throws ki::invalid_launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ki/device.hpp>
#include <ki/error.hpp>
#include <ki/geometry.hpp>
#include <ki/range.hpp>

namespace ki::detail {

/// The local memory that a kernel's arguments ask for.
struct local_request {
  std::size_t fixed = 0;
  std::size_t per_item = 0;

  constexpr std::size_t bytes(std::int64_t items) const { return fixed + per_item * static_cast<std::size_t>(items); }
  friend constexpr bool operator==(const local_request&, const local_request&) = default;
};

/// All that planning knows besides the options.
struct launch_facts {
  const device_limits& device;
  kernel_limits kernel;
  ki::attributes attributes{};
  local_request local{};
  std::size_t argument_bytes = 0;
};

inline constexpr char axis_names[] = "xyz";

inline bool count_overflows(const index3& size) {
  std::int64_t count = 0;
  if (size.x == 0 || size.y == 0 || size.z == 0) return false;
  return __builtin_mul_overflow(size.x, size.y, &count) || __builtin_mul_overflow(count, size.z, &count);
}

inline void validate_size(const char* option, const index3& size, std::int64_t smallest) {
  for (int axis = 0; axis < 3; ++axis) {
    if (size[axis] < smallest) {
      refuse("%s is %ld on axis %c; it must be from %ld to 2^63 - 1", option, size[axis], axis_names[axis], smallest);
    }
  }
  if (count_overflows(size)) refuse("%s %s has more than 2^63 - 1 work-items", option, text_of(size).c_str());
}

/// The rules that need no device.
inline void validate_options(const launch_options& options) {
  if (options.ndrange && options.num_groups) {
    refuse("ndrange %s and num_groups %s were both given; give one of them", text_of(*options.ndrange).c_str(),
           text_of(*options.num_groups).c_str());
  }
  validate_size("ndrange", *options.ndrange, 0);
  validate_size("num_groups", *options.num_groups, 0);
  validate_size("work_group_size", *options.work_group_size, 1);
  if (options.max_work_group_size.value < 1) {
    refuse("max_work_group_size is %ld; it must be at least 1", options.max_work_group_size.value);
  }
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_items(const index3& size, std::int64_t limit,
                                                                const char* source) {
  refuse("work_group_size %s has %ld work-items, over %s of %ld", text_of(size).c_str(), size.count(), source, limit);
}

inline void validate_items(const index3& size, std::int64_t limit, const char* source) {
  if (size.count() > limit) refuse_items(size, limit, source);
}

/// The rules that depend on the compiled kernel.
inline void validate_kernel_fits(const index3& size, const launch_facts& facts) {
  validate_items(size, facts.kernel.max_work_group_size, "the kernel's limit (from its registers or launch bounds)");
  if (facts.argument_bytes > facts.device.max_argument_bytes) {
    refuse("the kernel and its arguments take %zu bytes, over the device's limit of %zu; pass large data in a buffer",
           facts.argument_bytes, facts.device.max_argument_bytes);
  }
}

/// The rules for a group size, whether given or chosen.
inline void validate_group(const index3& size, std::int64_t cap, const launch_facts& facts) {
  const std::int64_t items = size.count();
  const static_size& required = facts.attributes.required_work_group_size;
  if (required && size != *required) {
    refuse("work_group_size %s differs from the kernel's required_work_group_size %s", text_of(size).c_str(),
           text_of(*required).c_str());
  }
  validate_items(size, cap, "the launch's max_work_group_size");
  if (facts.attributes.max_work_group_size != 0) {
    validate_items(size, facts.attributes.max_work_group_size, "the kernel's max_work_group_size attribute");
  }
  validate_items(size, least(facts.device.max_work_group_size, max_supported_group_size), "the device's limit");
  validate_kernel_fits(size, facts);
  for (int axis = 0; axis < 3; ++axis) {
    if (size[axis] > facts.device.max_work_group_extent[axis]) {
      refuse("work_group_size is %ld on axis %c, over the device's limit of %ld for that axis", size[axis],
             axis_names[axis], facts.device.max_work_group_extent[axis]);
    }
  }
  if (facts.local.bytes(items) > facts.kernel.max_local_bytes) {
    refuse("local memory is %zu bytes for a group of %ld, over the limit of %zu that the device gives this kernel",
           facts.local.bytes(items), items, facts.kernel.max_local_bytes);
  }
}

/// The rules for the launch as a whole.
inline void validate_groups(const index3& groups, const index3& size, const launch_facts& facts) {
  const static_size& bound = facts.attributes.max_num_groups;
  bool overflows = count_overflows(groups) || groups.count() > INT64_MAX / size.count();
  for (int axis = 0; axis < 3; ++axis) {
    overflows = overflows || groups[axis] > INT64_MAX / size[axis];
    if (bound && groups[axis] > (*bound)[axis]) {
      refuse("the launch has %ld groups on axis %c, over the kernel's max_num_groups attribute of %ld", groups[axis],
             axis_names[axis], (*bound)[axis]);
    }
  }
  if (overflows) {
    refuse("%s groups of %s are more than 2^63 - 1 work-items", text_of(groups).c_str(), text_of(size).c_str());
  }
}

}  // namespace ki::detail
