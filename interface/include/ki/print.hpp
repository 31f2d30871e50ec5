// Sizes, ranges, geometries and devices as strings, and on streams.
#pragma once

#include <iosfwd>
#include <ki/detail/text.hpp>
#include <ki/device.hpp>
#include <ki/geometry.hpp>
#include <ki/range.hpp>
#include <string>

namespace ki {
namespace detail {

inline text text_of(const geometry& chosen) {
  return format("ndrange %s as %s groups of %s", text_of(chosen.ndrange).c_str(), text_of(chosen.num_groups).c_str(),
                text_of(chosen.work_group_size).c_str());
}

inline text text_of(const launch_options& options) {
  text members;
  const auto add = [&](const char* name, const text& value) {
    members.add("%s.%s = %s", *members.c_str() == '\0' ? "" : ", ", name, value.c_str());
  };
  if (options.ndrange) add("ndrange", text_of(*options.ndrange));
  if (options.num_groups) add("num_groups", text_of(*options.num_groups));
  if (options.work_group_size) add("work_group_size", text_of(*options.work_group_size));
  if (options.max_work_group_size != launch_cap{}) {
    add("max_work_group_size", format("%ld", options.max_work_group_size.value));
  }
  return format("{%s}", members.c_str());
}

inline text text_of(const device_info& device) {
  const device_limits& limits = device.limits;
  return format("%s: %s, %ld multiprocessors, sub-groups of %ld, groups of up to %ld, %zu KiB of local memory",
                text_of(device.id).c_str(), device.name.c_str(), limits.multiprocessors, limits.sub_group_size,
                limits.max_work_group_size, limits.max_local_bytes >> 10);
}

}  // namespace detail

/// An `index3`, `point`, `range`, `launch_options`, `geometry`, `device_id` or `device_info`.
template <class T>
concept Printable = requires(const T& value) { detail::text_of(value); };

template <Printable T>
std::string to_string(const T& value) {
  return detail::text_of(value);
}

template <class Traits, Printable T>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const T& value) {
  return stream << detail::text_of(value).c_str();
}

}  // namespace ki
