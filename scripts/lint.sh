#!/usr/bin/env bash
# clang-format and clang-tidy on all code, and shellcheck on the scripts. It needs CUDA, AMD's HIP toolchain and Kokkos.
source "$(dirname "$0")/common.sh"
need "${test_packages[@]}" clang-format-22 clang-tidy-22 clang-22 clang-19 libomp-19-dev shellcheck

git ls-files -z '*.hpp' '*.cpp' '*.inc' '*.h' | xargs -0 clang-format-22 --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck -x -P scripts -e SC1091,SC2016,SC2154

common="-DKI_TRACE -DOMPI_SKIP_MPICXX $(mpicxx --showme:incdirs | sed 's/[^ ]*/-isystem &/g')"
common+=" $(printf -- '-I%s ' ./*/include backends/*/include backends/gpu/tests)"
cpu="$common -std=c++23 -fopenmp -idirafter $(clang-19 -print-resource-dir)/include -DKI_DEFAULT_CPU -DKI_BENCH_KOKKOS -isystem /usr/include/trilinos"

# Most of a small file's time goes on the headers of others, so they are read once.
mkdir -p build
printf '#include <%s>\n' algorithm atomic chrono functional memory mutex random span thread vector gmock/gmock.h >build/others.hpp
# shellcheck disable=SC2086
clang++-22 $cpu -fpch-instantiate-templates build/others.hpp -o build/others.pch
cpu+=" -include-pch build/others.pch"

# Device code is read with the standard library that nvcc and HIP's clang use, which is the system's.
common+=" -std=c++20 --no-default-config -nogpulib"

# HIP 5 needs a macro that clang has since dropped.
amd_options
amd="$common -x hip -DKI_DEFAULT_HIP ${options[2]#*=} --no-offload-arch=all --offload-arch=gfx90a -D__AMDGCN_WAVEFRONT_SIZE=64"

nvidia_options
# Only nvcc knows where its toolkit is: the nvcc on the PATH may be a wrapper script.
toolkit=$(nvcc --dryrun -x cu -c /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')
nvidia="$common -x cuda --cuda-path=$toolkit --offload-arch=sm_90 -isystem $toolkit/include/cccl"
nvidia+=" -include scripts/as_nvcc.hpp"
hip_on_nvidia="$nvidia -DKI_DEFAULT_HIP -D__HIP_PLATFORM_NVIDIA__ ${options[-1]#*=}"

# A source and its flags on each line, the slowest first.
runs() {
  echo "bench/bench.cpp $nvidia -DKI_DEFAULT_CUDA --cuda-host-only"
  echo "bench/bench.cpp $amd --cuda-host-only"
  echo "examples/tour.cpp $hip_on_nvidia --cuda-host-only"
  echo "examples/tour.cpp $nvidia -DKI_DEFAULT_CUDA --cuda-device-only"
  echo "examples/tour.cpp $amd --cuda-device-only"
  git ls-files '*.cpp' | while read -r file; do
    case $file in
      *with_thrust*) echo "$file $nvidia -DKI_DEFAULT_CUDA --cuda-host-only" ;;
      *device_* | *native_kernel* | *stream_order* | *_kernels.cpp | *existing_hip*) echo "$file $amd --cuda-host-only" ;;
      *) echo "$file $cpu" ;;
    esac
  done
}
runs | xargs -P "$(nproc)" -L 1 bash -c 'clang-tidy-22 --quiet "$0" -- "$@"' 2> >(grep -v 'warnings\? generated' >&2)
