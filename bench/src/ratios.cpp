#include "ratios.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <ki/detail/json.hpp>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace ki::bench {
namespace {

/// How many times quicker one of our ways is than a peer, over the cases that both have.
struct ratio {
  std::string ours;
  std::string peer;
  int cases = 0;
  double geometric_mean = 0;
  double worst = HUGE_VAL;
  std::string worst_case{};
};

struct table {
  std::string group;
  std::vector<std::string> cases{};
  std::vector<std::string> ways{};
  std::map<std::string, double> bytes{};
  std::map<std::pair<std::string, std::string>, double> seconds{};

  std::vector<ratio> ratios() const {
    std::vector<ratio> found;
    for (const std::string& ours : ways) {
      for (const std::string& peer : ways) {
        if (!ours.starts_with("ki") || peer.starts_with("ki")) continue;
        if (const ratio one = compare(ours, peer); one.cases > 0) found.push_back(one);
      }
    }
    return found;
  }

  ratio compare(const std::string& ours, const std::string& peer) const {
    ratio result{ours, peer};
    double logs = 0;
    for (const std::string& name : cases) {
      if (!seconds.contains({name, ours}) || !seconds.contains({name, peer})) continue;
      const double times = seconds.at({name, peer}) / seconds.at({name, ours});
      logs += std::log(times);
      ++result.cases;
      if (times < result.worst) result.worst_case = name;
      result.worst = std::min(result.worst, times);
    }
    result.geometric_mean = std::exp(logs / std::max(result.cases, 1));
    return result;
  }
};

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(name);
}

std::vector<table> tabulate(const std::vector<measurement>& all) {
  std::vector<table> tables;
  for (measurement one : all) {
    if (one.seconds.empty()) continue;
    auto into = std::ranges::find(tables, one.group, &table::group);
    if (into == tables.end()) into = tables.insert(into, {one.group});
    const std::string way = one.way.substr(0, one.way.find('#'));
    add_once(into->cases, one.test_case);
    add_once(into->ways, way);
    into->bytes[one.test_case] = one.bytes;
    std::ranges::sort(one.seconds);
    double& best = into->seconds.try_emplace({one.test_case, way}, HUGE_VAL).first->second;
    // The lower quartile, since a busy host only ever adds time, and often to half of the batches.
    best = std::min(best, one.seconds[one.seconds.size() / 4]);
  }
  return tables;
}

}  // namespace

void print_ratios(const std::vector<measurement>& all) {
  for (const table& one : tabulate(all)) {
    const auto width = [](const std::string& way) { return std::max(static_cast<int>(way.size()), 9) + 2; };
    std::printf("\n%-34s", (one.group + ", microseconds").c_str());
    for (const std::string& way : one.ways) std::printf("%*s", width(way), way.c_str());
    for (const std::string& name : one.cases) {
      std::printf("\n%-34s", name.c_str());
      for (const std::string& way : one.ways) {
        const auto found = one.seconds.find({name, way});
        std::printf("%*s", width(way),
                    found == one.seconds.end() ? "-" : detail::format("%.5g", found->second * 1e6).c_str());
      }
    }
    std::printf("\n");
    for (const ratio& r : one.ratios()) {
      std::printf("  %-14s against %-22s %6.2fx over %2d cases; worst %.2fx, %s\n", r.ours.c_str(), r.peer.c_str(),
                  r.geometric_mean, r.cases, r.worst, r.worst_case.c_str());
    }
  }
}

bool write_ratios(const std::vector<measurement>& all, const std::string& device, const std::string& path) {
  using detail::json_string;
  std::string times;
  std::string ratios;
  const auto start = [](std::string& list, const table& one) {
    list += (list.empty() ? "\n    {" : ",\n    {") + ("\"group\": " + json_string(one.group));
  };
  for (const table& one : tabulate(all)) {
    for (const auto& [key, seconds] : one.seconds) {
      start(times, one);
      times += ", \"case\": " + json_string(key.first) + ", \"way\": " + json_string(key.second);
      times += detail::format(R"(, "seconds": %.6g, "bytes": %.0f})", seconds, one.bytes.at(key.first));
    }
    for (const ratio& r : one.ratios()) {
      start(ratios, one);
      ratios += ", \"ours\": " + json_string(r.ours) + ", \"peer\": " + json_string(r.peer);
      ratios += detail::format(R"(, "cases": %d, "geometric_mean": %.4g, "worst": %.4g})", r.cases, r.geometric_mean,
                               r.worst);
    }
  }
  std::ofstream file(path);
  file << "{\n  \"device\": " << json_string(device) << ",\n  \"ratios\": [" << ratios << "\n  ],\n  \"times\": ["
       << times << "\n  ]\n}\n"
       << std::flush;
  return file.good();
}

}  // namespace ki::bench
