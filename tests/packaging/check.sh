#!/usr/bin/env bash
# Uses the library in each way that a user can, from outside the checkout. It follows scripts/test.sh.
source "$(dirname "$0")/../../scripts/common.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r tests/packaging/consumer "$work"
no_cpu_or_gtest=(-DCMAKE_DISABLE_FIND_PACKAGE_{Boost,OpenMP,GTest,benchmark}"=ON")

# build <name> <CMake arguments>...
build() {
  echo "== $1"
  { cmake -S "$work/consumer" -B "$work/$1" -G Ninja "${@:2}" && cmake --build "$work/$1"; } >"$work/log" 2>&1 || {
    cat "$work/log"
    exit 1
  }
}
consume() {
  build "$@"
  "$work/$1/program"
}

cmake --install build/cpu --prefix "$work/installed" >/dev/null
consume from_install -DHOW=find_package -DCMAKE_PREFIX_PATH="$work/installed" -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON

cpack --config build/cpu/CPackConfig.cmake -B "$work/packed" >/dev/null
mkdir "$work/moved"
tar -xf "$work"/packed/*.tar.gz -C "$work/moved" --strip-components=1
rm -rf "$work/installed" "$work/packed"
consume from_archive -DHOW=find_package -DCMAKE_PREFIX_PATH="$work/moved" -DKI_DEFAULT_BACKEND=emulator

# nvcc and ROCm come with older compilers than the default.
need g++-12 clang-19 libomp-19-dev
consume from_git -DHOW=FetchContent -DFROM="file://$PWD" -DTAG="$(git rev-parse HEAD)" -DCMAKE_CXX_COMPILER=g++-12
consume from_folder -DHOW=add_subdirectory -DFROM="$PWD" -DCMAKE_CXX_COMPILER=clang++-19

if nvidia_options; then
  consume cuda_language -DHOW=add_subdirectory -DFROM="$PWD" -DGPU_LANGUAGE=CUDA "${options[@]:0:2}" "${no_cpu_or_gtest[@]}"
  echo "== plain -I with nvcc"
  nvcc -std=c++20 -arch=sm_75 --extended-lambda --expt-relaxed-constexpr -I"$work/moved/include" -x cu "$work"/consumer/*.cpp -o "$work/plain"
  "$work/plain"
  if [[ ${options[*]} == *KI_HIP_PLATFORM* ]]; then
    # It links the driver, so it can start only where there is one.
    build hip_on_nvidia -DHOW=find_package -DCMAKE_PREFIX_PATH="$work/moved" -DKI_DEFAULT_BACKEND=hip "${options[@]}"
    if has_nvidia_device; then "$work/hip_on_nvidia/program"; fi
  fi
fi
if amd_options; then
  compiler=${options[0]#*=} flags=${options[2]#*=}
  echo "== plain -I with HIP"
  # shellcheck disable=SC2086
  "$compiler" -std=c++20 -x hip $flags -I"$work/moved/include" "$work"/consumer/*.cpp -lamdhip64 -o "$work/plain"
  "$work/plain"
  consume hip_language -DHOW=find_package -DCMAKE_PREFIX_PATH="$work/moved" -DGPU_LANGUAGE=HIP -DCMAKE_HIP_COMPILER="$compiler" \
    -DCMAKE_HIP_FLAGS="${flags#* }" -DCMAKE_HIP_ARCHITECTURES=gfx90a "${no_cpu_or_gtest[@]}"
fi
