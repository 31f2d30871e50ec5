// Peer: NVIDIA's CUB, with ranges flattened by hand.
#pragma once

#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_for.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda/std/functional>

#include "raw_gpu.hpp"

namespace ki::bench {

template <int Rank, class Body>
struct flattened_body {
  range<Rank> box;
  Body body;
  __device__ void operator()(unsigned position) const {
    point<Rank> at = box.lower();
    for (int axis = 0; axis < Rank - 1; ++axis) {
      const auto extent = static_cast<unsigned>(box.extent(axis));
      at[axis] += position % extent;
      position /= extent;
    }
    at[Rank - 1] += position;
    body(at);
  }
};

template <class T>
struct plain_product {
  plain_array<T, 1> a, b;
  __device__ T operator()(int i) const { return product{}(point<1>(i), a, b); }
};

struct cub_peer {
  template <class K, class T, int Rank>
  static void add(const map_case<default_backend, K, T, Rank>& c) {
    c.add("CUB", [](auto& d) {
      check(cub::DeviceFor::Bulk(static_cast<unsigned>(d.box.size()),
                                 flattened_body<Rank, plain_body<K, T, Rank>>{d.box, d.body()}, d.be.native()));
    });
  }

  /// The result goes straight to pinned memory, which spares a copy.
  template <class T>
  static void add(const dot_case<default_backend, T>& c) {
    c.add("CUB", [scratch = make_scratch(c.be),
                  result = std::make_shared<buffer<T>>(allocate<T>(c.be, memory_kind::pinned, 1))](auto& d) {
      auto bytes = static_cast<std::size_t>(scratch->size());
      check(cub::DeviceReduce::TransformReduce(scratch->data(), bytes, thrust::counting_iterator<int>(0),
                                               result->data(), static_cast<int>(d.a.size()), ::cuda::std::plus<>(),
                                               plain_product<T>{plain_array(d.a.view()), plain_array(d.b.view())}, T{0},
                                               d.be.native()));
      synchronize(d.be);
      return *result->data();
    });
  }

  static void add(const scan_case<default_backend>& c) {
    c.add("CUB", [scratch = make_scratch(c.be)](auto& d) {
      auto bytes = static_cast<std::size_t>(scratch->size());
      check(cub::DeviceScan::ExclusiveSum(scratch->data(), bytes, d.in.data(), d.out.data(),
                                          static_cast<int>(d.in.size()), d.be.native()));
    });
  }

 private:
  static std::shared_ptr<buffer<char>> make_scratch(const default_backend& be) {
    return std::make_shared<buffer<char>>(allocate<char>(be, 8 << 20));
  }
};

}  // namespace ki::bench
