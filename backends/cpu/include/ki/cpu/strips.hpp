// Chooses, by timing a little of each, between whole rows and narrow strips. Rows stream best. But a
// kernel that crosses an array, as a transpose does, may lose each cache line before the next row uses it.
#pragma once

#include <chrono>
#include <cstdint>
#include <ki/detail/function_ref.hpp>
#include <ki/range.hpp>

namespace ki::cpu {

/// Given `column, width, begin, end`, visits those positions of the range that has only those columns.
using strip_visitor = ki::detail::function_ref<std::int64_t, std::int64_t, std::int64_t, std::int64_t>;

/// Visits each position from `begin` to `end` of a range with rows of `width` points, once.
template <class Clock = std::chrono::steady_clock>
[[gnu::noinline]] void visit_rows_or_strips(std::int64_t width, std::int64_t begin, std::int64_t end,
                                            strip_visitor visit) {
  using ki::detail::least;
  constexpr std::int64_t strip_width = 8;
  constexpr std::int64_t band_rows = 64;
  constexpr std::int64_t trial_columns = 64;
  constexpr double quick_nanoseconds = 1.2;  // For a point. Strips would not beat that.
  if (width < 256 || (end - begin) / 32 < ki::detail::greatest(width, 1024)) return visit(0, width, begin, end);

  const auto time_a_point = [](std::int64_t points, const auto& work) {
    const auto start = Clock::now();
    work();
    return std::chrono::duration<double, std::nano>(Clock::now() - start).count() / static_cast<double>(points);
  };
  std::int64_t row = ki::detail::ceil_div(begin, width);
  const std::int64_t end_row = end / width;
  visit(0, width, begin, row * width);

  // The best row counts, since the first is cold, and any may be interrupted.
  double by_rows = 1e30;
  const auto rows_are_slow = [&](int trials) {
    for (; trials > 0 && row < end_row && by_rows > quick_nanoseconds; --trials, ++row)
      by_rows = least(by_rows, time_a_point(width, [&] { visit(0, width, row * width, (row + 1) * width); }));
    return by_rows > quick_nanoseconds && row < end_row;
  };

  // Both ways are tried again for each band, so that a wrong choice does not last.
  for (bool strips_win = rows_are_slow(2); strips_win && rows_are_slow(1);) {
    const std::int64_t next = least(row + band_rows, end_row);
    const auto visit_strips = [&](std::int64_t from, std::int64_t to, std::int64_t columns) {
      for (; from < to; from += columns) {
        const std::int64_t wide = least(columns, to - from);
        visit(from, wide, row * wide, next * wide);
      }
    };
    const double by_strips =
        time_a_point(trial_columns * (next - row), [&] { visit_strips(0, trial_columns, strip_width); });
    strips_win = by_strips < 0.6 * by_rows;
    visit_strips(trial_columns, width, strips_win ? strip_width : width);
    row = next;
  }
  visit(0, width, row * width, end);
}

}  // namespace ki::cpu
