// The table and the JSON that end a run.
#pragma once

#include <ki/conformance/harness.hpp>
#include <string>
#include <vector>

namespace ki::conformance {

struct result {
  std::string backend;
  const rule* checked;
  conformance::outcome outcome;
};

void print_table(const std::vector<result>& results);

/// Returns false if the file cannot be written.
bool write_json(const std::vector<result>& results, const std::string& path);

}  // namespace ki::conformance
