// What the examples share: a backend, errors as messages, and an exit code.
#pragma once

#include <cstdio>
#include <exception>
#include <ki/default.hpp>

/// CTest shows this exit code as "skipped".
inline constexpr int no_device = 77;

/// Runs `example(backend)`, which returns whether its answer is right.
template <ki::Backend B = ki::default_backend, class Example>
int run_example(const Example& example) {
  if (!ki::is_available<B>()) {
    std::puts("skipped: this machine has no device for this backend");
    return no_device;
  }
  try {
    const B be;
    std::puts(ki::describe(be).c_str());
    const bool is_right = example(be);
    std::puts(is_right ? "the answer is right" : "THE ANSWER IS WRONG");
    return is_right ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
