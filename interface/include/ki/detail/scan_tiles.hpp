// How one group scans its tile of a range. `load` evaluates the points and sums them. Given the sum of
// all earlier tiles, `store` writes the results, and each work-item reports the sum up to its own end.
#pragma once

#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/detail/tiled_launch.hpp>
#include <ki/device.hpp>
#include <ki/group.hpp>
#include <ki/view.hpp>
#include <type_traits>

namespace ki::detail {

struct tile_size {
  std::int64_t work_items;
  std::int64_t points;
};

/// `count` points from `first` on, with local memory for as many values.
template <class T>
struct tile_place {
  std::int64_t first;
  int count;
  const view<T>& memory;
};

/// For a GPU: the work-items share the tile, and each scans a run of it.
template <class T>
class shared_tile {
 public:
  static constexpr int run_bytes = 60;
  /// An odd run keeps the work-items on different banks of local memory.
  static constexpr int run = static_cast<int>(least(run_bytes / sizeof(T), 15) | 1);

  static tile_size choose(std::int64_t /*count*/, const device_limits& device) {
    const auto room = static_cast<std::int64_t>(device.max_local_bytes / 2 / (run * sizeof(T)));
    const std::int64_t size = least(range_group_size(device), greatest(room, 1));
    return {size, size * run};
  }

  template <class Item>
  KI_INLINE static std::int64_t capacity(const Item& item, const view<T>& /*memory*/) {
    return std::int64_t{item.template local_size<int>().x} * run;
  }

  KI_INLINE static int last_work_item(const tile_place<T>& tile) { return greatest(tile.count - 1, 0) / run; }

  template <class Item, class Op, class Bound>
  KI_INLINE static group_prefix<T> load(const Item& item, const tile_place<T>& tile, const T& init, const Op& op,
                                        const Bound& bound, const view<T>& /*out*/) {
    // Neighbouring work-items touch neighbouring points; then each takes a run of its own.
    strided(item, tile.count, [&](int i) { tile.memory[i] = static_cast<T>(bound(point<1>(tile.first + i))); });
    item.barrier();
    const int begin = item.template local_id<int>().x * run;
    const int length = least(tile.count - begin, run);
    T sum = length > 0 ? tile.memory[begin] : init;
    for_run(1, length, [&](int i) { sum = op(sum, tile.memory[begin + i]); });
    return scan_group(item, sum, op);
  }

  template <bool Inclusive, class Item, class Op, class Report>
  KI_INLINE static void store(const Item& item, const tile_place<T>& tile, const group_prefix<T>& within, T prefix,
                              const Op& op, const view<T>& out, const Report& report_end) {
    const int id = item.template local_id<int>().x;
    const int begin = id * run;
    if (id > 0) prefix = op(prefix, within.before);
    for_run(0, least(tile.count - begin, run), [&](int i) {
      const T next = op(prefix, tile.memory[begin + i]);
      tile.memory[begin + i] = Inclusive ? next : prefix;
      prefix = next;
    });
    report_end(prefix);
    item.barrier();
    strided(item, tile.count, [&](int i) { out[tile.first + i] = tile.memory[i]; });
  }

 private:
  template <class Item, class Visit>
  KI_INLINE static void strided(const Item& item, int count, const Visit& visit) {
    const int id = item.template local_id<int>().x;
    const int size = item.template local_size<int>().x;
    if (count == size * run) {
      KI_UNROLL
      for (int step = 0; step < run; ++step) visit(id + step * size);
    } else {
      KI_NO_UNROLL
      for (int i = id; i < count; i += size) visit(i);
    }
  }

  template <class Visit>
  KI_INLINE static void for_run(int from, int length, const Visit& visit) {
    if (length == run) {
      KI_UNROLL
      for (int i = from; i < run; ++i) visit(i);
    } else {
      KI_NO_UNROLL
      for (int i = from; i < length; ++i) visit(i);
    }
  }
};

/// For a CPU: one work-item has the tile. Only `load` is serial, and `store` is a vector loop.
template <class T>
class own_tile {
 public:
  /// Enough tiles for many threads, but long ones, since each waits for the one before. The number of
  /// threads has no say, so that it cannot change the bits.
  static tile_size choose(std::int64_t count, const device_limits& device) {
    const auto points_in = [](std::size_t bytes) { return greatest(static_cast<std::int64_t>(bytes / sizeof(T)), 1); };
    const std::int64_t wanted = greatest(round_up(count / 64, 64), points_in(16'384));
    return {1, least(wanted, points_in(least(device.max_local_bytes / 2, 65'536)))};
  }

  template <class Item>
  KI_INLINE static std::int64_t capacity(const Item& /*item*/, const view<T>& memory) {
    return memory.size();
  }

  KI_INLINE static int last_work_item(const tile_place<T>& /*tile*/) { return 0; }

  template <class Item, class Op, class Bound>
  KI_PASS_THROUGH KI_FUNCTION static group_prefix<T> load(const Item& /*item*/, const tile_place<T>& tile,
                                                          const T& init, const Op& op, const Bound& bound,
                                                          const view<T>& out) {
    const std::int64_t count = tile.count;
    if (count == 0) return {init, init};
    const auto value_at = [&, first = tile.first](std::int64_t i)
                              KI_PASS_THROUGH { return static_cast<T>(bound(point<1>(first + i))); };
    T* const sums = tile.memory.data();
    [[maybe_unused]] const T* const results = &out[tile.first];
    T sum = sums[0] = value_at(0);
    std::int64_t next = 1;
    for (; next + batch <= count; next += batch) {
#ifndef KI_DEVICE_PASS
      __builtin_prefetch(results + next, 1);  // Memory has time to spare here, and none in `store`.
#endif
      const T start = sum;
      T part = value_at(next);
      sums[next] = sum = op(start, part);
      for (int i = 1; i < batch; ++i) {
        part = op(part, value_at(next + i));
        sums[next + i] = sum = op(start, part);
      }
    }
    for (; next < count; ++next) sums[next] = sum = op(sum, value_at(next));
    // Not `sum`, which g++ would keep on the stack throughout if it outlived the loops.
    return {init, sums[count - 1]};
  }

  template <bool Inclusive, class Item, class Op, class Report>
  KI_PASS_THROUGH KI_FUNCTION static void store(const Item& /*item*/, const tile_place<T>& tile,
                                                const group_prefix<T>& within, const T prefix, const Op& op,
                                                const view<T>& out, const Report& report_end) {
    const std::int64_t count = tile.count;
    report_end(count > 0 ? op(prefix, within.total) : prefix);
    if (count == 0) return;
    const T* const sums = tile.memory.data();
    T* const results = &out[tile.first];
    constexpr int shift = Inclusive ? 0 : 1;
    if (!Inclusive) results[0] = prefix;
    for (std::int64_t i = shift; i < count; ++i) results[i] = op(prefix, sums[i - shift]);
  }

 private:
  /// A batch is summed apart from the running sum, so that few adds have to wait for the one before.
  static constexpr int batch = std::is_arithmetic_v<T> ? 8 : 1;
};

}  // namespace ki::detail
