#!/usr/bin/env bash
# Builds the example backend against the installed package, and runs both suites on it. It follows scripts/test.sh.
source "$(dirname "$0")/../../scripts/common.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

(($(wc -l <examples/minimal_backend/threads_backend.hpp) <= 100))
cp -r examples/minimal_backend "$work"
cmake --install build/cpu --prefix "$work/installed" >/dev/null
cmake -S "$work/minimal_backend" -B "$work" -G Ninja -DCMAKE_PREFIX_PATH="$work/installed" -DCMAKE_CXX_FLAGS="-Og -Wall -Wextra -Werror" >/dev/null
cmake --build "$work"
"$work/threads_conformance" --gtest_filter='-*_slow' --gtest_brief=1
"$work/threads_benchmark" --benchmark_filter='overhead|^reduce/' --benchmark_repetitions=1
