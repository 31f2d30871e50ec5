// Work-group kernels that share data through local memory.
#pragma once

#include <cstdint>
#include <ki/ki.hpp>

namespace tiled {

inline constexpr int tile = 16;

/// c(i, j) = the sum over k of a(i, k) b(k, j).
struct multiply {
  static constexpr ki::attributes attributes{.required_work_group_size = {tile, tile}};

  template <ki::WorkItem Item>
  KI_FUNCTION void operator()(Item item, ki::view<float, 2> c, ki::view<const float, 2> a, ki::view<const float, 2> b,
                              ki::view<float, 2> a_tile, ki::view<float, 2> b_tile) const {
    const auto [i, j, unused] = item.template global_id<int>();
    const auto local = item.template local_id<int>();
    const auto rows = static_cast<int>(c.extent(0));
    const auto columns = static_cast<int>(c.extent(1));
    const auto depth = static_cast<int>(a.extent(1));
    float sum = 0;
    for (int first = 0; first < depth; first += tile) {
      a_tile(local.x, local.y) = i < rows && first + local.y < depth ? a(i, first + local.y) : 0;
      b_tile(local.x, local.y) = first + local.x < depth && j < columns ? b(first + local.x, j) : 0;
      item.barrier();
      for (int k = 0; k < tile; ++k) sum += a_tile(local.x, k) * b_tile(k, local.y);
      item.barrier();
    }
    if (i < rows && j < columns) c(i, j) = sum;
  }
};

template <ki::Backend B>
void matrix_product(const B& be, ki::view<float, 2> c, ki::view<const float, 2> a, ki::view<const float, 2> b) {
  ki::launch(be, {.ndrange = {c.extent(0), c.extent(1)}}, multiply{}, c, a, b, ki::local<float, tile, tile>(),
             ki::local<float, tile, tile>());
}

inline constexpr int bins = 256;

/// Each group counts in local memory, and then adds its counts to the total.
struct count_bytes {
  template <ki::WorkItem Item>
  KI_FUNCTION void operator()(Item item, ki::view<unsigned> counts, ki::view<const std::uint8_t> bytes,
                              ki::view<unsigned> own) const {
    const int id = item.template local_id<int>().x;
    const int size = item.template local_size<int>().x;
    for (int bin = id; bin < bins; bin += size) own[bin] = 0;
    item.barrier();
    for (std::int64_t i = item.global_id().x; i < bytes.size(); i += item.global_size().x)
      ki::atomic_add(own[bytes[i]], 1);
    item.barrier();
    for (int bin = id; bin < bins; bin += size) ki::atomic_add(counts[bin], own[bin]);
  }
};

/// Adds the number of each byte to `counts`, with one work-item for every 64 bytes.
template <ki::Backend B>
void histogram(const B& be, ki::view<unsigned> counts, ki::view<const std::uint8_t> bytes) {
  ki::launch(be, {.ndrange = (bytes.size() + 63) / 64}, count_bytes{}, counts, bytes, ki::local<unsigned, bins>());
}

}  // namespace tiled
