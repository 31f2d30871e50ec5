// Loops over ranges: threads over rows, and a vector loop along x.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <ki/cpu/strips.hpp>
#include <ki/cpu/threads.hpp>
#include <ki/range.hpp>
#include <ki/view.hpp>
#include <new>
#include <type_traits>

namespace ki::cpu {

/// Tells the compiler that the views in the rest of this function check no bounds.
[[gnu::always_inline]] inline void expect_unchecked_views() {
  if (ki::detail::checking_bounds()) std::abort();
}

/// Visits the points of a range in order, from any position on.
template <int Rank>
class range_walker {
 public:
  range_walker(const range<Rank>& box, std::int64_t position) : box_(box), at_(box.lower()) {
    for (int axis = 0; axis < Rank - 1 && position > 0; ++axis) {
      at_[axis] += position % box.extent(axis);
      position /= box.extent(axis);
    }
    at_[Rank - 1] += position;
  }

  /// Calls `visit(i, point)` for the next `count` points, with `i` from 0.
  template <class Visit>
  KI_PASS_THROUGH void advance(std::int64_t count, const Visit& visit) {
    for (std::int64_t done = 0; done < count;) {
      const std::int64_t length = Rank == 1 ? count : ki::detail::least(count - done, box_.upper()[0] - at_[0]);
      const point<Rank> first = at_;
      // With x itself as the counter, a compiler can peel a stencil's edge cases off the loop.
      for (point<Rank> here = first; here[0] < first[0] + length; ++here[0]) visit(done + (here[0] - first[0]), here);
      done += length;
      at_[0] += length;
      for (int axis = 0; axis < Rank - 1 && at_[axis] == box_.upper()[axis]; ++axis) {
        at_[axis] = box_.lower()[axis];
        ++at_[axis + 1];
      }
    }
  }

 private:
  range<Rank> box_;
  point<Rank> at_;
};

/// The body is a copy, so that no store of the kernel's can change its arguments.
template <int Rank, class Body>
[[gnu::flatten]] void visit_in_order(const range<Rank>& box, std::int64_t begin, std::int64_t end, const Body body) {
  expect_unchecked_views();
  range_walker<Rank>(box, begin).advance(end - begin, [&](std::int64_t /*i*/, const point<Rank>& at) KI_PASS_THROUGH {
    body(at);
  });
}

/// The same points, in the order that is quickest.
template <int Rank, class Body>
void visit_points(const range<Rank>& box, std::int64_t begin, std::int64_t end, const Body& body) {
  if constexpr (Rank == 1) {
    visit_in_order(box, begin, end, body);
  } else {
    const auto visit_strip = [&](std::int64_t column, std::int64_t width, std::int64_t from, std::int64_t to) {
      point<Rank> lower = box.lower();
      point<Rank> upper = box.upper();
      lower[0] += column;
      upper[0] = lower[0] + width;
      visit_in_order(range<Rank>(lower, upper), from, to, body);
    };
    visit_rows_or_strips(box.extent(0), begin, end, visit_strip);
  }
}

/// Room for values that need not be default-constructible.
template <class T, std::size_t Count>
struct raw_array {
  alignas(ki::detail::greatest(alignof(T), 64)) std::byte bytes[Count * sizeof(T)];
  T* data() { return reinterpret_cast<T*>(bytes); }
};

/// Combines values in lanes that vectorise, in an order that depends on their count alone.
template <class T, class Op>
class lane_sums {
 public:
  static constexpr int lanes = std::is_arithmetic_v<T> ? 128 / static_cast<int>(sizeof(T)) : 1;

  /// Starts with `count` values, of which there is at least one.
  KI_PASS_THROUGH lane_sums(const Op& op, const T* values, std::int64_t count)
      : op_(op), used_(count >= lanes ? lanes : 1) {
    if (used_ == lanes) {
      for (int lane = 0; lane < lanes; ++lane) new (sums_.data() + lane) T(values[lane]);
    } else {
      new (sums_.data()) T(values[0]);
    }
    add(values + used_, count - used_);
  }

  KI_PASS_THROUGH void add(const T* values, std::int64_t count) {
    T* sums = sums_.data();
    for (; count >= lanes; count -= lanes, values += lanes) {
      for (int lane = 0; lane < lanes; ++lane) sums[lane] = op_(sums[lane], values[lane]);
    }
    for (std::int64_t i = 0; i < count; ++i) sums[0] = op_(sums[0], values[i]);
  }

  KI_PASS_THROUGH T total() {
    if (used_ == lanes) halve<lanes / 2>();
    return sums_.data()[0];
  }

 private:
  template <int Half>
  KI_PASS_THROUGH void halve() {
    if constexpr (Half > 0) {
      for (int lane = 0; lane < Half; ++lane) sums_.data()[lane] = op_(sums_.data()[lane], sums_.data()[lane + Half]);
      halve<Half / 2>();
    }
  }

  raw_array<T, lanes> sums_{};
  const Op& op_;
  int used_;
};

/// The range is cut into blocks by its size alone, so the bits never depend on the threads.
template <class T, int Rank, class Op, class Body>
class reduction {
 public:
  static T run(const range<Rank>& box, const T& init, const Op& op, const Body& body) {
    const std::int64_t count = box.size();
    if (count == 0) return init;
    // Few points are each a block, so that heavy ones still use every core.
    const std::int64_t block =
        count <= most_partials
            ? 1
            : ki::detail::round_up(ki::detail::ceil_div(count, ki::detail::least(most_partials, 256)), tile);
    const std::int64_t blocks = ki::detail::ceil_div(count, block);
    raw_array<T, most_partials> partials;
    const auto combine_blocks = [&](std::int64_t begin, std::int64_t end) {
      if (block == 1) return evaluate(box, begin, end, body, partials.data());
      for (std::int64_t next = begin; next < end; ++next) {
        new (partials.data() + next)
            T(combine(box, next * block, ki::detail::least(block, count - next * block), op, body));
      }
    };
    cpu::run(make_job(combine_blocks, blocks, block));
    return op(init, lane_sums<T, Op>(op, partials.data(), blocks).total());
  }

 private:
  static constexpr std::int64_t most_partials =
      ki::detail::least<std::int64_t>(4096, ki::detail::greatest<std::int64_t>(65536 / sizeof(T), 1));
  static constexpr std::int64_t tile = ki::detail::greatest<std::int64_t>(1024 / sizeof(T), 1);

  [[gnu::flatten]] static void evaluate(const range<Rank>& box, std::int64_t begin, std::int64_t end, const Body body,
                                        T* values) {
    expect_unchecked_views();
    range_walker<Rank>(box, begin).advance(end - begin, [&](std::int64_t i, const point<Rank>& at) KI_PASS_THROUGH {
      new (values + begin + i) T(static_cast<T>(body(at)));
    });
  }

  /// Values pass through a small array, so that both loops vectorise whatever the rows' length.
  [[gnu::flatten]] static T combine(const range<Rank>& box, std::int64_t begin, std::int64_t count, const Op& op,
                                    const Body body) {
    expect_unchecked_views();
    range_walker<Rank> walker(box, begin);
    raw_array<T, tile> values;
    const auto next_tile = [&](std::int64_t left) {
      const std::int64_t length = ki::detail::least(tile, left);
      walker.advance(length, [&](std::int64_t i, const point<Rank>& at)
                                 KI_PASS_THROUGH { new (values.data() + i) T(static_cast<T>(body(at))); });
      return length;
    };
    // g++ cannot tell that the walker fills what is read, and warns. This counts as a write, and costs nothing.
    asm("" : "=m"(values));
    lane_sums<T, Op> sums(op, values.data(), next_tile(count));
    for (count -= tile; count > 0; count -= tile) sums.add(values.data(), next_tile(count));
    return sums.total();
  }
};

}  // namespace ki::cpu
