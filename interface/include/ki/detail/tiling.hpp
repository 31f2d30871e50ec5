// How for_each spreads a range over work-items: pure arithmetic.
#pragma once

#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/detail/divider.hpp>
#include <ki/range.hpp>

namespace ki::detail {

/// The most points in one launch, so that positions fit 31 bits even with padding.
inline constexpr std::int64_t max_tiled_points = std::int64_t{1} << 28;

/// Consecutive work-items fill a tile, x fastest. Each then moves `points` - 1 times, by the
/// tile's extent, along one axis. A tile may be as large as whole rows or planes, which flattens them.
template <int Rank>
struct tile_choice {
  point<Rank> tile;
  int step_axis = 0;
  int points = 1;
};

/// The points of one work-item, as offsets from the range's lower corner.
template <int Rank>
class tiling {
 public:
  tiling(const range<Rank>& box, const tile_choice<Rank>& choice) : points_(choice.points) {
    std::int64_t volume = 1;
    for (int axis = 0; axis < Rank; ++axis) {
      const std::int64_t tile = choice.tile[axis];
      const std::int64_t pitch = axis == choice.step_axis ? tile * choice.points : tile;
      const std::int64_t count = ceil_div(box.extent(axis), pitch);
      extent_[axis] = static_cast<std::uint32_t>(box.extent(axis));
      tile_pitch_[axis] = static_cast<std::uint32_t>(pitch);
      step_[axis] = axis == choice.step_axis ? static_cast<std::uint32_t>(tile) : 0;
      if (axis < Rank - 1) {
        radices_[1 + 2 * axis] = divider<std::uint32_t>(static_cast<std::uint32_t>(tile));
        radices_[2 + 2 * axis] = divider<std::uint32_t>(static_cast<std::uint32_t>(count));
      }
      volume *= tile;
      items_ *= static_cast<std::uint32_t>(count * tile);
    }
    radices_[0] = divider<std::uint32_t>(static_cast<std::uint32_t>(volume));
  }

  struct offsets {
    std::uint32_t of[Rank];
  };

  /// How many work-items cover the range. Those past them get offsets outside it.
  std::int64_t items() const { return items_; }
  KI_INLINE int points() const { return points_; }
  KI_INLINE bool steps_through(int axis) const { return step_[axis] == 1; }

  KI_INLINE offsets first(std::uint32_t item) const {
    std::uint32_t tile = item;
    std::uint32_t within = radices_[0].take_digit(tile);
    offsets at;
    for (int axis = 0; axis < Rank - 1; ++axis) {
      at.of[axis] =
          radices_[2 + 2 * axis].take_digit(tile) * tile_pitch_[axis] + radices_[1 + 2 * axis].take_digit(within);
    }
    at.of[Rank - 1] = tile * tile_pitch_[Rank - 1] + within;
    return at;
  }

  KI_INLINE offsets moved(offsets at, std::uint32_t steps) const {
    for (int axis = 0; axis < Rank; ++axis) at.of[axis] += steps * step_[axis];
    return at;
  }

  KI_INLINE bool contains(const offsets& at) const {
    bool inside = true;
    for (int axis = 0; axis < Rank; ++axis) inside = inside && at.of[axis] < extent_[axis];
    return inside;
  }

 private:
  std::uint32_t extent_[Rank];
  std::uint32_t tile_pitch_[Rank];
  std::uint32_t step_[Rank];
  /// A tile's volume, then for each axis but the last a tile's extent and the number of tiles.
  divider<std::uint32_t> radices_[2 * Rank - 1];
  std::uint32_t items_ = 1;
  int points_;
};

/// Rows and planes flattened up to `axis`, of which the tile takes `layers`.
template <int Rank>
tile_choice<Rank> flattened(const range<Rank>& box, int axis, std::int64_t layers, int points) {
  tile_choice<Rank> choice{{}, axis, points};
  for (int other = 0; other < Rank; ++other) {
    choice.tile[other] = other < axis ? box.extent(other) : other == axis ? layers : 1;
  }
  return choice;
}

/// Tiles for groups of `group_size` work-items with `points` each, or with one each if the range
/// is too short on every axis.
template <int Rank>
tile_choice<Rank> choose_tiles(const range<Rank>& box, std::int64_t group_size, int points) {
  if (Rank == 1 || group_size == 1) return flattened(box, 0, group_size, points);
  tile_choice<Rank> best = flattened(box, Rank - 1, box.extent(Rank - 1), 1);
  // The outermost axis that is long enough: a stencil then shares most between a work-item's points.
  double best_filled = 0.5;
  std::int64_t layer = box.size();
  for (int axis = Rank - 1; axis >= 0 && points > 1 && best_filled < 0.75; --axis) {
    layer /= box.extent(axis);
    const std::int64_t layers = layer >= group_size / 4 ? 1 : ceil_div(group_size, layer);
    const double filled =
        1 - static_cast<double>(box.extent(axis) % (layers * points)) / static_cast<double>(box.extent(axis));
    if (filled > best_filled) {
      best_filled = filled;
      best = flattened(box, axis, layers, points);
      // A few outer layers join the tile, so that a stencil finds them in the cache and not a whole plane away.
      for (int outer = axis + 1; outer < Rank && box.extent(outer) < 2 * points; ++outer)
        best.tile[outer] = box.extent(outer);
    }
  }
  return best;
}

/// Calls `use` with pieces of a range that each have at most `max_tiled_points`.
template <int Rank, class Use>
void for_each_piece(const range<Rank>& box, const Use& use) {
  // The outermost axis whose layers are small enough is cut; those outside it go one by one.
  int cut = 0;
  std::int64_t layer = 1;
  for (; cut < Rank - 1 && box.extent(cut) <= max_tiled_points / layer; ++cut) layer *= box.extent(cut);
  point<Rank> lower = box.lower();
  for (int axis = cut; axis < Rank;) {
    point<Rank> upper = box.upper();
    upper[cut] = lower[cut] + least(max_tiled_points / layer, box.upper()[cut] - lower[cut]);
    for (int outer = cut + 1; outer < Rank; ++outer) upper[outer] = lower[outer] + 1;
    use(range<Rank>(lower, upper));
    for (axis = cut; axis < Rank && (lower[axis] = upper[axis]) == box.upper()[axis]; ++axis) {
      lower[axis] = box.lower()[axis];
    }
  }
}

}  // namespace ki::detail
