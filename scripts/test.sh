#!/usr/bin/env bash
# Builds and runs all tests. Each GPU backend is built where its toolchain is present; without a
# device its tests are reported as skipped. --slow adds the cases past 2^32 work-items.
source "$(dirname "$0")/common.sh"
need "${test_packages[@]}"

labels=(-LE slow)
[ "${1:-}" != --slow ] || labels=()

# build_and_test <preset> <CMake arguments>...
build_and_test() {
  echo "== $1"
  configure "$1" --preset "$1" "${@:2}"
  cmake --build "build/$1" --parallel "$(nproc)" -- -k 0 | { grep -v '^\[[0-9]' || true; }
  ctest --test-dir "build/$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${labels[@]}"
}

build_and_test cpu
grep -h 'broken backends caught' build/cpu/Testing/Temporary/LastTest.log
# With no device, host code is left unoptimised, and HIP's NVIDIA platform is left to the packaging check.
if nvidia_options; then
  quick=(-DCMAKE_{CXX,CUDA}_FLAGS_RELEASE=-O0 -DKI_GPU_BACKENDS=cuda)
  if has_nvidia_device; then quick=(); fi
  build_and_test nvidia "${options[@]}" "${quick[@]}"
else
  echo "== nvidia: not built, since there is no nvcc"
fi
if amd_options; then
  has_amd_device || options[-1]+=" -Xarch_host -O0"
  build_and_test amd "${options[@]}"
else
  echo "== amd: not built, since there is no HIP compiler"
fi
