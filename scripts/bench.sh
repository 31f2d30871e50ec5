#!/usr/bin/env bash
# Runs the benchmarks on the best backend here, or on the one named: bench.sh [cpu|cuda|hip] [flags].
# Prints the ratios and writes build/bench.json. Kokkos takes part if Kokkos_ROOT names an installed one.
source "$(dirname "$0")/common.sh"
need libbenchmark-dev

choose_backend
if [[ ${1:-} =~ ^(cpu|cuda|hip)$ ]]; then
  backend=$1
  shift
fi
[ "$backend" != cpu ] || options=()
configure "bench-$backend" -DBUILD_TESTING=OFF -DKI_BUILD_EXAMPLES=OFF -DKI_BUILD_BENCH=ON \
  -DCMAKE_CXX_FLAGS="${CXXFLAGS:--march=native}" "${options[@]}"
cmake --build "build/bench-$backend" --target "bench_$backend"
OMP_PROC_BIND=${OMP_PROC_BIND:-spread} "build/bench-$backend/bench/bench_$backend" --ki_json=build/bench.json "$@"
