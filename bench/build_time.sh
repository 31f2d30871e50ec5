#!/usr/bin/env bash
# build_time.sh [kernels]...: times nvcc on programs of that many kernels, here and in bare CUDA.
# The programs take turns, since a host's speed drifts, and the best of $ROUNDS, or nine, counts.
set -euo pipefail
root=$(dirname "$0")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

bare() {
  printf '#include <%s>\n' algorithm array chrono cmath cstdint cstdio functional memory mutex span stdexcept string vector
  for i in $(seq "$1"); do
    echo "__global__ void k$i(float* y, long n) { long i = blockIdx.x * 256L + threadIdx.x; if (i < n) y[i] += $i; }"
  done
  echo 'int main() { float* y; cudaMalloc(&y, 4096);'
  for i in $(seq "$1"); do echo "k$i<<<4, 256>>>(y, 1024);"; done
  echo 'cudaDeviceSynchronize(); }'
}
ours() {
  echo '#include <ki/default.hpp>'
  echo 'int main() { ki::default_backend be; auto y = ki::allocate<float>(be, 1024);'
  for i in $(seq "$1"); do echo "${2//AMOUNT/$i}"; done
  echo 'ki::synchronize(be); }'
}
milliseconds() {
  local start
  start=$(date +%s%N)
  nvcc -std=c++20 -O3 -arch=sm_90 --extended-lambda --expt-relaxed-constexpr -I"$root"/{interface,backends/{gpu,cuda,default}}/include \
    "$1" -o "$work/program"
  echo $((($(date +%s%N) - start) / 1000000))
}
best() { sort -n "$work/$1.ms" | sed -n 1p; }

launch='ki::launch(be, {.ndrange = 1024}, KI_LAMBDA(ki::item_t<ki::default_backend> it, ki::view<float> v) {
  if (it.in_range()) v[it.global_id().x] += AMOUNT; }, y);'
for_each='ki::for_each(be, 1024, KI_LAMBDA(ki::point<1> i, ki::view<float> v) { v[i] += AMOUNT; }, y);'
for kernels in "${@:-1}"; do
  rm -f "$work"/*.ms
  bare "$kernels" >"$work/bare.cu"
  ours "$kernels" "$launch" >"$work/launch.cu"
  ours "$kernels" "$for_each" >"$work/for_each.cu"
  for _ in $(seq "${ROUNDS:-9}"); do
    for way in bare launch for_each; do milliseconds "$work/$way.cu" >>"$work/$way.ms"; done
  done
  echo "$kernels kernels: bare CUDA $(best bare) ms, launch $(best launch) ms, for_each $(best for_each) ms"
done
