// A case of one-off ways, which must all write the same output.
#pragma once

#include <cstdint>
#include <functional>
#include <ki/bench/cases.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace ki::bench {

template <class T>
using output_way = std::function<void(T* out)>;

/// Each way writes `count` elements, which start as zeros. The first way is the reference.
template <class T, Backend B>
void compare(const B& be, const char* group, const char* name, std::int64_t count,
             const std::vector<std::pair<const char*, output_way<T>>>& ways) {
  for (const auto& [label, run] : ways) {
    add(group, name, label, 0, [=, run = run, reference = ways.front().second] {
      const auto out = std::make_shared<buffer<T>>(zeros<T>(be, count));
      return workload{[=] { run(out->data()); }, waiter(be),
                      [=] {
                        auto wanted = zeros<T>(be, count);
                        reference(wanted.data());
                        return same_values(be, *out, wanted) && !same_values(be, *out, zeros<T>(be, count));
                      }};
    });
  }
}

template <class T, Backend B>
std::shared_ptr<const buffer<T>> shared_input(const B& be, std::int64_t count) {
  return std::make_shared<const buffer<T>>(input<T>(be, range{count}, 1));
}

}  // namespace ki::bench
