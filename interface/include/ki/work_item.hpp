// The work-item that a launched kernel receives.
#pragma once

#include <concepts>
#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/concepts.hpp>
#include <ki/geometry.hpp>

namespace ki {
namespace detail {

/// A work-item's place in the whole launch. What a kernel does not ask for is never computed.
struct item_place {
  index3 global_id, local_id, group_id, local_size, num_groups, ndrange;
  bool in_range = false;
};

}  // namespace detail

/// Valid until the kernel returns. Each query of three axes takes the integer type of its answer:
/// `item.global_id<int>()`.
template <RawItem Raw>
class work_item {
 public:
  using raw_type = Raw;

  KI_INLINE work_item(const Raw& raw, const detail::item_place& place) : raw_(&raw), place_(&place) {}

  template <std::integral T = std::int64_t>
  KI_INLINE basic_index3<T> global_id() const {
    return index_cast<T>(place_->global_id);
  }
  template <std::integral T = std::int64_t>
  KI_INLINE basic_index3<T> local_id() const {
    return index_cast<T>(place_->local_id);
  }
  template <std::integral T = std::int64_t>
  KI_INLINE basic_index3<T> group_id() const {
    return index_cast<T>(place_->group_id);
  }
  template <std::integral T = std::int64_t>
  KI_INLINE basic_index3<T> local_size() const {
    return index_cast<T>(place_->local_size);
  }
  template <std::integral T = std::int64_t>
  KI_INLINE basic_index3<T> num_groups() const {
    return index_cast<T>(place_->num_groups);
  }
  /// `ndrange` padded to whole groups.
  template <std::integral T = std::int64_t>
  KI_INLINE basic_index3<T> global_size() const {
    const index3& groups = place_->num_groups;
    const index3& size = place_->local_size;
    return index_cast<T>(index3{groups.x * size.x, groups.y * size.y, groups.z * size.z});
  }
  template <std::integral T = std::int64_t>
  KI_INLINE basic_index3<T> ndrange() const {
    return index_cast<T>(place_->ndrange);
  }

  /// The position in the group, x fastest.
  template <std::integral T = std::int64_t>
  KI_INLINE T local_linear_id() const {
    const auto id = local_id<int>();
    const auto size = local_size<int>();
    const int position = (id.z * size.y + id.y) * size.x + id.x;
    return static_cast<T>(position);
  }
  /// The number of work-items in the group.
  template <std::integral T = std::int64_t>
  KI_INLINE T local_linear_size() const {
    const auto size = local_size<int>();
    const int items = size.x * size.y * size.z;
    return static_cast<T>(items);
  }

  /// False for the work-items that pad `ndrange` to whole groups. They run too.
  KI_INLINE bool in_range() const { return place_->in_range; }

  /// Waits for every work-item of the group, and makes their writes visible to each other.
  KI_INLINE void barrier() const { raw_->barrier(); }

  /// The width of a full sub-group.
  KI_INLINE int max_sub_group_size() const {
    if constexpr (RawSubGroups<Raw>) {
      return raw_->sub_group_width();
    } else {
      return 1;
    }
  }
  KI_INLINE int sub_group_id() const { return static_cast<int>(local_linear_id<unsigned>() / width()); }
  KI_INLINE int sub_group_local_id() const { return static_cast<int>(local_linear_id<unsigned>() % width()); }
  KI_INLINE int num_sub_groups() const {
    return static_cast<int>((local_linear_size<unsigned>() + width() - 1) / width());
  }
  /// The members of this sub-group, which in the last one may be fewer than the width.
  KI_INLINE int sub_group_size() const {
    if (local_linear_size<unsigned>() % width() == 0) return max_sub_group_size();
    return detail::least(max_sub_group_size(), local_linear_size<int>() - sub_group_id() * max_sub_group_size());
  }
  /// A barrier among the members of this sub-group alone.
  KI_INLINE void sub_group_barrier() const {
    if constexpr (RawSubGroups<Raw>) raw_->sub_group_barrier(lane_mask(sub_group_size()));
  }

  /// One bit for each of the first `lanes` lanes, of which there is at least one.
  KI_INLINE static std::uint64_t lane_mask(int lanes) { return ~std::uint64_t{0} >> (64 - lanes); }
  /// The backend's own work-item.
  KI_INLINE const Raw& raw() const { return *raw_; }

 private:
  KI_INLINE unsigned width() const { return static_cast<unsigned>(max_sub_group_size()); }

  // Pointers, since a compiler keeps a large struct that is passed by value in memory.
  const Raw* raw_;
  const detail::item_place* place_;
};

/// The type of a backend's work-items, for lambdas, which under nvcc cannot be generic.
template <class B>
using item_t = work_item<typename std::remove_cvref_t<B>::raw_item>;

template <class Item>
concept WorkItem = std::same_as<Item, work_item<typename Item::raw_type>>;

}  // namespace ki
