// Peer: hand-written HIP or CUDA, one point a thread.
#pragma once

#include <algorithm>
#include <ki/bench/cases.hpp>
#include <ki/default.hpp>
#include <memory>
#include <stdexcept>
#include <string>

#ifdef KI_DEFAULT_HIP
#define RAW(name) hip##name
#else
#define RAW(name) cuda##name
#endif

#ifdef __HIP__
#define RAW_SHUFFLE(direction, value, distance) __shfl_##direction(value, distance)
#else
#define RAW_SHUFFLE(direction, value, distance) __shfl_##direction##_sync(~0U, value, distance)
#endif

namespace ki::bench {

/// nvcc does not treat `warpSize` as a constant.
__device__ inline int raw_wave_size() {
#ifdef __HIP__
  return warpSize;
#else
  return 32;
#endif
}

inline void check(RAW(Error_t) status) {
  if (status != RAW(Success)) throw std::runtime_error(RAW(GetErrorString)(status));
}

/// Axes past the third share z. `Swapped` puts the last axis on the grid's x, which has room for it.
template <bool Swapped, int Rank, class Body>
__global__ void raw_kernel(range<Rank> box, Body body) {
  constexpr int long_axis = Swapped ? (Rank > 2 ? 2 : 1) : 0;
  const unsigned blocks[] = {long_axis == 0   ? blockIdx.x
                             : long_axis == 1 ? blockIdx.y
                                              : blockIdx.z,
                             long_axis == 1 ? blockIdx.x : blockIdx.y, long_axis == 2 ? blockIdx.x : blockIdx.z};
  const unsigned ids[] = {blocks[0] * blockDim.x + threadIdx.x, blocks[1] * blockDim.y + threadIdx.y,
                          blocks[2] * blockDim.z + threadIdx.z};
  point<Rank> at = box.lower();
  for (int axis = 0; axis < detail::least(Rank, 3); ++axis) at[axis] += ids[axis];
  if constexpr (Rank == 4) {
    const auto depth = static_cast<unsigned>(box.extent(2));
    at[2] = box.lower()[2] + ids[2] % depth;
    at[3] += ids[2] / depth;
  }
  bool inside = true;
  for (int axis = 0; axis < Rank; ++axis) inside = inside && at[axis] < box.upper()[axis];
  if (inside) body(at);
}

template <int Rank>
index3 raw_extents(const range<Rank>& box) {
  index3 extents{1, 1, 1};
  for (int axis = 0; axis < Rank; ++axis) extents[detail::least(axis, 2)] *= box.extent(axis);
  return extents;
}

template <int Rank, class Body>
void raw_launch(const default_backend& be, const range<Rank>& box, const dim3& block, const Body& body) {
  const index3 extents = raw_extents(box);
  dim3 blocks(static_cast<unsigned>((extents.x + block.x - 1) / block.x),
              static_cast<unsigned>((extents.y + block.y - 1) / block.y),
              static_cast<unsigned>((extents.z + block.z - 1) / block.z));
  if constexpr (Rank > 1) {
    if (unsigned& last = Rank > 2 ? blocks.z : blocks.y; last > 65'535) {
      std::swap(blocks.x, last);
      return raw_kernel<true><<<blocks, block, 0, be.native()>>>(box, body);
    }
  }
  raw_kernel<false><<<blocks, block, 0, be.native()>>>(box, body);
}

struct raw_gpu {
  /// A sweep over the sizes and widths of a block, with the other axes filled in order.
  template <class K, class T, int Rank>
  static void add(const map_case<default_backend, K, T, Rank>& c) {
    const index3 extents = raw_extents(c.points());
    std::vector<index3> tried;
    for (const std::int64_t threads : {32, 64, 128, 256, 512}) {
      if (threads < 128 && c.points().size() > 100'000) continue;
      for (const std::int64_t width : {8, 32, 64, 512}) {
        const std::int64_t x = Rank == 1 ? threads : detail::least(extents.x, detail::least(width, threads));
        const std::int64_t y = detail::least(extents.y, threads / x);
        const index3 block{x, y, detail::least(detail::least(extents.z, threads / x / y), 64)};
        if (std::ranges::find(tried, block) != tried.end()) continue;
        tried.push_back(block);
        const auto [bx, by, bz] = index_cast<unsigned>(block);
        c.add("best raw#" + to_string(block),
              [shape = dim3(bx, by, bz)](auto& d) { raw_launch(d.be, d.box, shape, d.body()); });
      }
    }
  }

  template <int Rank, int Bytes>
  static void link(const default_backend& be, view<float, Rank> y, const step_size<Bytes>& size) {
    const auto x = static_cast<unsigned>(detail::least(y.extent(0), 256));
    const auto rows = Rank == 1 ? 1 : static_cast<unsigned>(detail::least(raw_extents(y.range()).y, 256 / x));
    raw_launch(be, y.range(), dim3(x, rows), plain_link<Rank, Bytes>{plain_array(y), size});
  }

  template <int Rank, int Bytes>
  static void add(const chain_case<default_backend, Rank, Bytes>& c) {
    using chain = chain_case<default_backend, Rank, Bytes>;
    c.add_eager("raw", link<Rank, Bytes>);
    c.add("raw graph", [](const default_backend& be, view<float, Rank> y, const step_size<Bytes>& size) {
      RAW(Graph_t) graph{};
      RAW(GraphExec_t) ready{};
      check(RAW(StreamBeginCapture)(be.native(), RAW(StreamCaptureModeRelaxed)));
      for (int i = 0; i < chain::links_in_a_graph; ++i) link(be, y, size);
      check(RAW(StreamEndCapture)(be.native(), &graph));
      check(RAW(GraphInstantiateWithFlags)(&ready, graph, 0));
      check(RAW(GraphDestroy)(graph));
      return [be, held = std::shared_ptr<std::remove_pointer_t<RAW(GraphExec_t)>>(ready, RAW(GraphExecDestroy))] {
        for (int i = 0; i < chain::links / chain::links_in_a_graph; ++i)
          check(RAW(GraphLaunch)(held.get(), be.native()));
      };
    });
  }

  static void add(const overhead_case<default_backend>& c) {
    c.add("raw", [](const default_backend& be, view<float> y) { link(be, y, step_size<16>{{1}}); });
  }
};

}  // namespace ki::bench
