#include "report.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <ki/detail/json.hpp>
#include <string>
#include <utility>
#include <vector>

namespace ki::conformance {
namespace {

constexpr std::array verdict_names{"passed", "failed", "not claimed", "not exercised", "no device"};

}  // namespace

void print_table(const std::vector<result>& results) {
  struct row {
    std::string backend;
    std::string capability;
    std::array<int, verdict_names.size()> counts{};
  };
  std::vector<row> rows;
  for (const result& one : results) {
    auto found = std::ranges::find_if(
        rows, [&](const row& r) { return r.backend == one.backend && r.capability == one.checked->capability; });
    if (found == rows.end()) found = rows.insert(found, {one.backend, one.checked->capability});
    ++found->counts[static_cast<std::size_t>(one.outcome.verdict)];
  }
  std::printf("\n%-18s %-18s", "backend", "capability");
  for (const char* name : verdict_names) std::printf(" %14s", name);
  for (const row& r : rows) {
    std::printf("\n%-18s %-18s", r.backend.c_str(), r.capability.c_str());
    for (const int count : r.counts) std::printf(" %14d", count);
  }
  std::printf("\n");
}

bool write_json(const std::vector<result>& results, const std::string& path) {
  std::ofstream file(path);
  file << "[";
  for (const result& one : results) {
    file << (&one == results.data() ? "\n" : ",\n") << "  {\"backend\": " << detail::json_string(one.backend)
         << ", \"rule\": " << detail::json_string(one.checked->id)
         << ", \"name\": " << detail::json_string(one.checked->name)
         << ", \"capability\": " << detail::json_string(one.checked->capability)
         << ", \"verdict\": " << detail::json_string(verdict_names[static_cast<std::size_t>(one.outcome.verdict)])
         << ", \"message\": " << detail::json_string(one.outcome.message) << "}";
  }
  file << "\n]\n" << std::flush;
  return file.good();
}

}  // namespace ki::conformance
