// Pieces of the kernel language, each beside the same kernel in raw HIP or CUDA.
#pragma once

#include <cmath>
#include <cstdint>

#include "raw_gpu.hpp"
#include "same_output.hpp"

namespace ki::bench {

/// Past the 48 KiB that CUDA gives unasked, and within AMD's 64.
inline constexpr int large_tile = 15'360;

__device__ inline int raw_id() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__global__ void raw_math(float* out, const float* in) {
  const float x = in[raw_id()];
  out[raw_id()] = sqrtf(x) * expf(-x) + sinf(x);
}

struct math {
  KI_FUNCTION void operator()(item_t<default_backend> item, view<float> out, view<const float> in) const {
    const float x = in[item.global_id().x];
    out[item.global_id().x] = std::sqrt(x) * std::exp(-x) + std::sin(x);
  }
};

__global__ void raw_checked_copy(float* out, const float* in) {
  if (in[raw_id()] < 0) KI_TRAP();
  out[raw_id()] = in[raw_id()];
}

struct checked_copy {
  KI_FUNCTION void operator()(item_t<default_backend> item, view<float> out, view<const float> in) const {
    const int i = item.global_id<int>().x;
    KI_ASSERT(in[i] >= 0);
    out[i] = in[i];
  }
};

/// The text is empty, so the call is timed and the table stays readable.
__global__ void raw_print(float* out) {
  printf("%s", "");
  out[threadIdx.x] = 1;
}

struct print {
  KI_FUNCTION void operator()(item_t<default_backend> item, view<float> out) const {
    KI_PRINTF("%s", "");
    out[item.local_id().x] = 1;
  }
};

__global__ void raw_wave_scan(float* out, const float* in) {
  float sum = in[raw_id()];
  for (int distance = 1; distance < raw_wave_size(); distance *= 2) {
    const float below = RAW_SHUFFLE(up, sum, distance);
    if (static_cast<int>(threadIdx.x) % raw_wave_size() >= distance) sum += below;
  }
  out[raw_id()] = sum;
}

struct wave_scan {
  static constexpr ki::attributes attributes{.required_work_group_size = {256}};
  KI_FUNCTION void operator()(item_t<default_backend> item, view<float> out, view<const float> in) const {
    out[item.global_id().x] = sub_group_inclusive_scan(item, in[item.global_id().x], plus{});
  }
};

__global__ void raw_reverse_tiles(float* out, const float* in) {
  extern __shared__ float reversed[];
  const unsigned first = blockIdx.x * large_tile;
  for (unsigned i = threadIdx.x; i < large_tile; i += blockDim.x) reversed[large_tile - 1 - i] = in[first + i];
  __syncthreads();
  for (unsigned i = threadIdx.x; i < large_tile; i += blockDim.x) out[first + i] = reversed[i];
}

struct reverse_tiles {
  KI_FUNCTION void operator()(item_t<default_backend> item, view<float> out, view<const float> in,
                              view<float> reversed) const {
    const int first = item.group_id<int>().x * large_tile;
    const int size = item.local_size<int>().x;
    for (int i = item.local_id<int>().x; i < large_tile; i += size) reversed[large_tile - 1 - i] = in[first + i];
    item.barrier();
    for (int i = item.local_id<int>().x; i < large_tile; i += size) out[first + i] = reversed[i];
  }
};

struct raw_language {
  static void start(const default_backend& be) {
    constexpr int count = 1 << 26;
    const auto values = shared_input<float>(be, count);
    const auto stream = be.native();

    const auto one_point_each = [&](const char* name, void (*raw)(float*, const float*), const auto& ours) {
      compare<float>(be, "kernel language", name, count,
                     {{"raw", [=](float* out) { raw<<<count / 256, 256, 0, stream>>>(out, values->data()); }},
                      {"ki", [=](float* out) {
                         launch(be, {.ndrange = count, .work_group_size = 256}, ours, wrap(out, count), *values);
                       }}});
    };
    one_point_each("math 2^26", raw_math, math{});
    one_point_each("assertion and int ids 2^26", raw_checked_copy, checked_copy{});
    one_point_each("sub-group scan 2^26", raw_wave_scan, wave_scan{});

    compare<float>(be, "kernel language", "print from 32 work-items", 32,
                   {{"raw", [=](float* out) { raw_print<<<1, 32, 0, stream>>>(out); }},
                    {"ki", [=](float* out) { launch(be, {.work_group_size = 32}, print{}, wrap(out, 32)); }}});

    constexpr int tiles = count / large_tile;
    constexpr int tile_bytes = large_tile * sizeof(float);
    check(RAW(FuncSetAttribute)(reinterpret_cast<const void*>(raw_reverse_tiles),
                                RAW(FuncAttributeMaxDynamicSharedMemorySize), tile_bytes));
    compare<float>(
        be, "kernel language", "60 KiB of local memory", count,
        {{"raw", [=](float* out) { raw_reverse_tiles<<<tiles, 512, tile_bytes, stream>>>(out, values->data()); }},
         {"ki", [=](float* out) {
            launch(be, {.num_groups = tiles, .work_group_size = 512}, reverse_tiles{}, wrap(out, count), *values,
                   local<float>(large_tile));
          }}});
  }
};

}  // namespace ki::bench
