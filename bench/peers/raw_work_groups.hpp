// Work-group kernels beside the same kernels in raw HIP or CUDA, and with and without attributes.
#pragma once

#include <cstdint>
#include <memory>

#include "../../examples/solvers/tiled_kernels.hpp"
#include "raw_gpu.hpp"
#include "same_output.hpp"

namespace ki::bench {

__global__ void __launch_bounds__(256) raw_multiply(float* c, const float* a, const float* b, int n) {
  __shared__ float a_tile[16][16];
  __shared__ float b_tile[16][16];
  const auto x = static_cast<int>(threadIdx.x);
  const auto y = static_cast<int>(threadIdx.y);
  const int i = static_cast<int>(blockIdx.x) * 16 + x;
  const int j = static_cast<int>(blockIdx.y) * 16 + y;
  float sum = 0;
  for (int first = 0; first < n; first += 16) {
    a_tile[y][x] = i < n && first + y < n ? a[i + (first + y) * n] : 0;
    b_tile[y][x] = first + x < n && j < n ? b[first + x + j * n] : 0;
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += a_tile[k][x] * b_tile[y][k];
    __syncthreads();
  }
  if (i < n && j < n) c[i + j * n] = sum;
}

/// For sides that are a multiple of 32.
__global__ void __launch_bounds__(256) raw_transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  for (unsigned row = 0; row < 32; row += 8)
    tile[threadIdx.y + row][threadIdx.x] =
        in[blockIdx.x * 32 + threadIdx.x + (blockIdx.y * 32 + threadIdx.y + row) * n];
  __syncthreads();
  for (unsigned row = 0; row < 32; row += 8)
    out[blockIdx.y * 32 + threadIdx.x + (blockIdx.x * 32 + threadIdx.y + row) * n] =
        tile[threadIdx.x][threadIdx.y + row];
}

struct tiled_transpose {
  static constexpr ki::attributes attributes{.required_work_group_size = {32, 8}};
  KI_FUNCTION void operator()(item_t<default_backend> item, view<float, 2> out, view<const float, 2> in,
                              view<float, 2> tile) const {
    const index3 id = item.local_id();
    const index3 group = item.group_id();
    for (int row = 0; row < 32; row += 8) tile(id.x, id.y + row) = in(group.x * 32 + id.x, group.y * 32 + id.y + row);
    item.barrier();
    for (int row = 0; row < 32; row += 8) out(group.y * 32 + id.x, group.x * 32 + id.y + row) = tile(id.y + row, id.x);
  }
};

__global__ void raw_histogram(unsigned* counts, const std::uint8_t* bytes, std::int64_t count) {
  __shared__ unsigned own[256];
  for (unsigned bin = threadIdx.x; bin < 256; bin += blockDim.x) own[bin] = 0;
  __syncthreads();
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += std::int64_t{gridDim.x} * blockDim.x)
    atomicAdd(own + bytes[i], 1);
  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(counts + bin, own[bin]);
}

__device__ inline float raw_wave_sum(float value) {
  for (int distance = raw_wave_size() / 2; distance > 0; distance /= 2) value += RAW_SHUFFLE(down, value, distance);
  return value;
}

__global__ void __launch_bounds__(256) raw_group_sum(float* sums, const float* in, int count) {
  __shared__ float waves[8];
  const auto i = static_cast<int>(blockIdx.x * 256 + threadIdx.x);
  const float own = raw_wave_sum(i < count ? in[i] : 0);
  if (threadIdx.x % raw_wave_size() == 0) waves[threadIdx.x / raw_wave_size()] = own;
  __syncthreads();
  if (threadIdx.x != 0) return;
  float sum = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): 64-wide waves fill half of the array
  for (int wave = 0; wave < 256 / raw_wave_size(); ++wave) sum += waves[wave];
  sums[blockIdx.x] = sum;
}

struct group_sum {
  KI_FUNCTION void operator()(item_t<default_backend> item, view<float> sums, view<const float> in) const {
    const float sum = group_reduce(item, item.in_range() ? in[item.global_id().x] : 0.F, plus{});
    if (item.local_id().x == 0) sums[item.group_id().x] = sum;
  }
};

struct raw_work_groups {
  using B = default_backend;

  static void start(const B& be) {
    constexpr int side = 8192;
    constexpr int count = side * side;
    const auto values = shared_input<float>(be, count);
    const auto bytes = shared_input<std::uint8_t>(be, count);
    const auto stream = be.native();
    constexpr attributes fixed_size{.required_work_group_size = {256}};

    compare<float>(be, "work-groups", "matrix product 2048", std::int64_t{2048} * 2048,
                   {{"raw",
                     [=](float* c) {
                       raw_multiply<<<dim3(128, 128), dim3(16, 16), 0, stream>>>(c, values->data(),
                                                                                 values->data() + 4096, 2048);
                     }},
                    {"ki", [=](float* c) {
                       tiled::matrix_product(be, wrap(c, 2048, 2048), wrap(values->data(), 2048, 2048),
                                             wrap(values->data() + 4096, 2048, 2048));
                     }}});
    compare<float>(be, "work-groups", "tiled transpose 8192", count,
                   {{"raw",
                     [=](float* out) {
                       raw_transpose<<<dim3(side / 32, side / 32), dim3(32, 8), 0, stream>>>(out, values->data(), side);
                     }},
                    {"ki", [=](float* out) {
                       launch(be, {.num_groups = {side / 32, side / 32}}, tiled_transpose{}, wrap(out, side, side),
                              wrap(values->data(), side, side), local<float, 33, 32>());
                     }}});
    compare<unsigned>(
        be, "work-groups", "histogram 2^26", 256,
        {{"raw",
          [=](unsigned* counts) { raw_histogram<<<count / 64 / 256, 256, 0, stream>>>(counts, bytes->data(), count); }},
         {"ki", [=](unsigned* counts) { tiled::histogram(be, wrap(counts, 256), bytes->view()); }}});
    const output_way<float> fixed_sum = [=](float* sums) {
      launch(be, {.ndrange = count}, with<fixed_size>(group_sum{}), wrap(sums, count / 256), *values);
    };
    compare<float>(
        be, "work-groups", "group sum 2^26", count / 256,
        {{"raw", [=](float* sums) { raw_group_sum<<<count / 256, 256, 0, stream>>>(sums, values->data(), count); }},
         {"ki", fixed_sum}});

    compare<float>(be, "attributes", "required size: group sum", count / 256,
                   {{"without",
                     [=](float* sums) {
                       launch(be, {.ndrange = count, .work_group_size = 256}, group_sum{}, wrap(sums, count / 256),
                              *values);
                     }},
                    {"ki with", fixed_sum}});
    compare_attribute<attributes{.max_work_group_size = 256}, registers, attributes{.max_work_group_size = 1024}>(
        be, "size bound 256, not 1,024", values, range{1 << 24});
    compare_attribute<attributes{.max_num_groups = {1024, 1024, 1024}}, stencil, attributes{}>(
        be, "bound on groups: stencil", values, range{400, 400, 400});
  }

 private:
  template <attributes Given, class K, attributes Baseline, int Rank>
  static void compare_attribute(const B& be, const char* name, const std::shared_ptr<const buffer<float>>& values,
                                const range<Rank>& box) {
    const auto run = [=](const auto& kernel, float* out) {
      const view<float, Rank> in = wrap(const_cast<float*>(values->data()), box);
      launch(be, {.ndrange = extents_of(box), .max_work_group_size = 256}, kernel, wrap(out, box), in, in);
    };
    compare<float>(be, "attributes", name, box.size(),
                   {{"without", [=](float* out) { run(with<Baseline>(one_point_each<K, Rank>{}), out); }},
                    {"ki with", [=](float* out) { run(with<Given>(one_point_each<K, Rank>{}), out); }}});
  }
};

}  // namespace ki::bench
