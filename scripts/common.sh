# shellcheck shell=bash
# What the scripts share: installing packages, finding toolchains, and configuring a build.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs whichever of these Debian or Ubuntu packages are missing, and says so.
need() {
  local missing=() package sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing with apt-get: ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need ninja-build libboost-context-dev
# shellcheck disable=SC2034
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev libopenmpi-dev openmpi-bin git jq)

has() { command -v "$1" >/dev/null; }
has_nvidia_device() { has nvidia-smi && nvidia-smi -L >/dev/null 2>&1; }
has_amd_device() { [ -e /dev/kfd ]; }
PATH=$PATH:/usr/local/cuda/bin

# Sets `options` for nvcc: CUDA, and HIP too where its NVIDIA headers are. Fails without nvcc.
nvidia_options() {
  has nvcc || return 1
  local architecture=90 headers
  if has_nvidia_device; then
    architecture=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d . | sed -n 1p)
  fi
  options=(-DCMAKE_CUDA_COMPILER="$(command -v nvcc)" -DCMAKE_CUDA_ARCHITECTURES="$architecture" -DKI_GPU_BACKENDS=cuda)
  for headers in "${ROCM_PATH:-/opt/rocm}/include" /usr/include; do
    [ -d "$headers/hip/nvidia_detail" ] || continue
    # A folder with HIP's headers alone, since /usr/include must keep its place in the search order.
    mkdir -p build/hip_headers
    ln -sfn "$headers/hip" build/hip_headers/hip
    local flags="-isystem $PWD/build/hip_headers"
    if grep -q 'HIP_VERSION_MAJOR 5' "$headers/hip/hip_version.h"; then
      flags+=" -include $PWD/backends/hip/tests/support/hip_nvidia_compat.h"
    fi
    options+=("-DKI_GPU_BACKENDS=cuda;hip" -DKI_HIP_PLATFORM=nvidia -DKI_HIP_FLAGS="$flags")
    break
  done
}

# Sets `options` for AMD's HIP, from ROCm or from Debian's packages. Fails without either.
amd_options() {
  local rocm=${ROCM_PATH:-/opt/rocm} compiler flags=--offload-arch=gfx90a libraries
  if has_amd_device; then flags=--offload-arch=native; fi
  if [ -x "$rocm/llvm/bin/clang++" ]; then
    compiler=$rocm/llvm/bin/clang++
  elif has hipcc && has clang++-19 && libraries=$(dpkg -L rocm-device-libs | grep '/ocml.bc$'); then
    compiler=clang++-19
    flags+=" --rocm-path=$(dirname "$(dirname "$(command -v hipcc)")") --rocm-device-lib-path=$(dirname "$libraries")"
  else
    return 1
  fi
  options=(-DCMAKE_CXX_COMPILER="$compiler" -DKI_GPU_BACKENDS=hip -DKI_HIP_FLAGS="$flags")
}

# Sets `backend` and `options` for the best backend that works on this machine.
# shellcheck disable=SC2034
choose_backend() {
  if has_amd_device && amd_options; then
    backend=hip
  elif has_nvidia_device && nvidia_options; then
    backend=cuda
  else
    backend=cpu options=()
  fi
}

# configure <folder under build/> <CMake arguments>...
configure() {
  cmake -S . -B "build/$1" -G Ninja --log-level=WARNING "${@:2}" >/dev/null
}
