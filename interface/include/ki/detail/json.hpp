// Text as a JSON string, for the reports of the conformance suite and the benchmarks.
#pragma once

#include <ki/detail/text.hpp>
#include <string>

namespace ki::detail {

inline std::string json_string(const std::string& text) {
  std::string json = "\"";
  for (const char letter : text) {
    const bool is_plain = letter != '"' && letter != '\\' && static_cast<unsigned char>(letter) >= 0x20;
    if (is_plain) {
      json += letter;
    } else {
      json += format("\\u%04x", static_cast<unsigned>(letter)).c_str();
    }
  }
  return json + '"';
}

}  // namespace ki::detail
