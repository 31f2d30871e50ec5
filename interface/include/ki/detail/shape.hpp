// Spreads a group's work-items over three axes.
#pragma once

#include <cstdint>
#include <ki/geometry.hpp>
#include <ki/range.hpp>

namespace ki::detail {

/// A branch-and-bound search. A shape's score is a product of factors of at most 1, each an
/// estimate of the speed that it keeps, so a partial product bounds the whole.
class shape_search {
 public:
  /// The shape lies from `smallest` to `largest` on each axis and has at most `target` work-items,
  /// which is at least as many as `smallest` has.
  shape_search(const index3& ndrange, const index3& smallest, const index3& largest, std::int64_t target,
               std::int64_t lockstep)
      : ndrange_(ndrange), smallest_(smallest), largest_(largest), target_(target), lockstep_(lockstep) {}

  /// Whether `best` had to pad too much, or to leave most of a wave idle.
  bool is_poor() const { return best_score_ < 1 / penalty; }

  index3 best() {
    const std::int64_t widest = room(0, smallest_.y * smallest_.z);
    // The likeliest winners go first, so that the bound prunes nearly all the rest.
    if (lockstep_ > 1 && ndrange_.y * ndrange_.z > 1) try_x(least(widest, tile_width));
    for (std::int64_t x = widest; x >= 1 && best_score_ < good_enough; --x) try_x(x);
    return best_;
  }

 private:
  static constexpr double good_enough = 0.985;
  static constexpr double penalty = 64;
  static constexpr double most_padding = 1.15;
  static constexpr std::int64_t tile_width = 64;  // Leaves rows for neighbours to share in cache.
  static constexpr std::int64_t few_items = 32;
  static constexpr std::int64_t ample_items = 256;

  static double ratio(std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  }

  /// The largest useful size on an axis, when the others take `taken` work-items.
  std::int64_t room(int axis, std::int64_t taken) const {
    const std::int64_t needed = least(ndrange_[axis], target_);
    return least(least(largest_[axis], target_ / taken), axis == 0 ? round_up(needed, lockstep_) : needed);
  }

  /// The share of an axis that is not padding.
  double filled(int axis, std::int64_t size) const {
    return ratio(ndrange_[axis], size) / static_cast<double>(ceil_div(ndrange_[axis], size));
  }

  double row_factor(std::int64_t x) const {
    if (x == ndrange_.x) return 1;
    if (lockstep_ == 1) return x == target_ ? 1 : ratio(x, x + 8);  // Each row starts a vector loop.
    if (x % lockstep_ == 0) return 1;
    return x >= 16 ? (x % 8 == 0 ? 0.93 : 0.88) : 0.45 + ratio(x, 40);
  }

  double size_factor(std::int64_t items) const {
    const double share = ratio(items, target_);
    const double busy_lanes = ratio(items, round_up(items, lockstep_));
    // Occupancy asks for a large group only where smaller ones leave the multiprocessor short.
    if (lockstep_ > 1 && target_ > ample_items) return busy_lanes * share;
    return busy_lanes * (share >= 0.5 ? 0.9 + 0.1 * share : 0.5 + 0.9 * share);
  }

  void try_x(std::int64_t x) {
    if (x < smallest_.x) return;
    const double row = row_factor(x);
    const double filled_x = filled(0, x);
    for (std::int64_t y = room(1, x * smallest_.z); y >= smallest_.y && row * filled_x > best_score_; --y) {
      const double filled_xy = filled_x * filled(1, y);
      for (std::int64_t z = room(2, x * y); z >= smallest_.z && row * filled_xy > best_score_; --z) {
        const double filled_xyz = filled_xy * filled(2, z);
        double score = row * filled_xyz * size_factor(x * y * z);
        if (filled_xyz * most_padding < 1 ||
            x * y * z < least(least(few_items, ndrange_.count()), least(lockstep_, target_)))
          score /= penalty;
        if (score > best_score_) {
          best_score_ = score;
          best_ = {x, y, z};
        }
        if (best_score_ >= good_enough) return;
      }
    }
  }

  index3 ndrange_;
  index3 smallest_;
  index3 largest_;
  std::int64_t target_;
  std::int64_t lockstep_;
  index3 best_ = smallest_;
  double best_score_ = 0;
};

}  // namespace ki::detail
