#include <ki/bench.hpp>

#include "threads_backend.hpp"

KI_BENCHMARK_SUITE(threads, [] { return threads::backend{}; });
