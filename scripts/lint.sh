#!/usr/bin/env bash
# clang-format and clang-tidy on all code, and shellcheck on the scripts. It needs AMD's HIP toolchain.
source "$(dirname "$0")/common.sh"
need clang-format-19 clang-tidy-19 libomp-19-dev shellcheck

git ls-files -z '*.hpp' '*.cpp' '*.inc' '*.h' | xargs -0 clang-format-19 --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck -x -P scripts -e SC1091,SC2016,SC2154

# Every source, as plain C++ or as the host side of HIP. Those for CUDA alone are beyond clang 19.
amd_options
hip_flags=${options[2]#*=}
tidy() {
  local flags=(-std=c++20 -fopenmp -DKI_DEFAULT_CPU -Ibackends/gpu/tests -isystem /usr/include/trilinos)
  read -ra more <<<"$(mpicxx --showme:incdirs | sed 's/[^ ]*/-isystem &/g') $(printf -- '-I%s ' ./*/include backends/*/include)"
  if [[ $1 == *:hip ]]; then
    read -ra flags <<<"-std=c++20 -x hip --cuda-host-only -DKI_DEFAULT_HIP $hip_flags"
  fi
  clang-tidy-19 --quiet "${1%:hip}" -- "${flags[@]}" "${more[@]}" -DOMPI_SKIP_MPICXX 2> >(grep -v 'warnings\? generated' >&2)
}
export -f tidy
export hip_flags
{
  echo bench/bench.cpp:hip
  git ls-files '*.cpp' | grep -v -e with_thrust -e compile_errors/ |
    sed -E '/device_|native_kernel|stream_order|loaded_kernels|attribute_kernels|existing_hip|gpu_only/ s/$/:hip/'
} | xargs -P "$(nproc)" -n 1 bash -c 'tidy "$1"' tidy
