// Stream output for sizes, ranges, geometries and devices.
#pragma once

#include <iosfwd>
#include <ki/device.hpp>
#include <ki/geometry.hpp>
#include <ki/range.hpp>

namespace ki {

template <class Traits, class T>
  requires requires(const T& value) { ki::to_string(value); }
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const T& value) {
  return stream << ki::to_string(value);
}

}  // namespace ki
