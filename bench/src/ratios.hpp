// The measured times, as tables of ratios and as JSON.
#pragma once

#include <string>
#include <vector>

namespace ki::bench {

struct measurement {
  std::string group;
  std::string test_case;
  std::string way;
  double bytes;
  std::vector<double> seconds{};
};

void print_ratios(const std::vector<measurement>& all);

/// Returns false if the file cannot be written.
bool write_ratios(const std::vector<measurement>& all, const std::string& device, const std::string& path);

}  // namespace ki::bench
