// Collectives over a whole work-group. Every work-item must make the same call; each is a barrier.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/operations.hpp>
#include <ki/sub_group.hpp>
#include <ki/work_item.hpp>

namespace ki {
namespace detail {

/// Local memory in which sub-groups leave values for each other.
template <class T>
struct group_scratch {
  static_assert(sizeof(T) <= collective_scratch_bytes && alignof(T) <= local_alignment,
                "ki: a group collective, reduction or scan takes values of at most 4,096 bytes");
  static constexpr int slots = static_cast<int>(least(collective_scratch_bytes / sizeof(T), 32));

  /// Waits until the collective before has been read. A barrier here, before the value is first used, hides
  /// behind its load; one at the end would keep finished work-items from leaving.
  template <class Item>
  KI_INLINE static T* claim(const Item& item) {
    item.barrier();
    if constexpr (RawScratch<typename Item::raw_type>) {
      return reinterpret_cast<T*>(item.raw().template scratch<slots * sizeof(T), greatest(alignof(T), 16)>());
    } else {
      return reinterpret_cast<T*>(item.raw().local_memory());
    }
  }
};

template <class T>
KI_INLINE void store_bytes(T* to, const T& value) {
  if constexpr (std::is_trivially_copy_assignable_v<T>) {
    *to = value;
  } else {
    __builtin_memcpy(static_cast<void*>(to), &value, sizeof(T));
  }
}

/// Shows every work-item, through `visit(sub_group, total)`, the totals of the first `count`
/// sub-groups in order. Each total comes from the member for which `holds_total` is true.
template <class Item, class T, class Visit>
KI_INLINE void share_totals(const Item& item, T* scratch, const T& total, bool holds_total, int count,
                            const Visit& visit) {
  constexpr int slots = group_scratch<T>::slots;
  // The group's own bounds come first, since they may be constants.
  const int sub_groups = item.num_sub_groups();
  for (int first = 0; first < sub_groups && (first == 0 || first < count); first += slots) {
    if (first > 0) item.barrier();
    const int slot = item.sub_group_id() - first;
    if (holds_total && slot >= 0 && slot < slots) store_bytes(scratch + slot, total);
    item.barrier();
    for (int next = 0; next < least(sub_groups - first, slots); ++next) {
      if (first + next == 0 || first + next < count) visit(first + next, scratch[next]);
    }
    compiler::load_now();
  }
}

/// Combines, in order, the values of the first `count` work-items, of which there is at least one.
template <class Item, class T, class Op>
KI_INLINE T reduce_leading(const Item& item, T value, int count, const Op& op) {
  T* scratch = group_scratch<T>::claim(item);
  const int width = item.max_sub_group_size();
  value = reduce_to_first_lane(item, value, least(count - item.sub_group_id() * width, item.sub_group_size()), op);
  T result = value;
  share_totals(
      item, scratch, value, item.sub_group_local_id() == 0, (count + width - 1) / width,
      [&](int sub_group, const T& total) { result = sub_group == 0 ? total : static_cast<T>(op(result, total)); });
  return result;
}

template <class T>
struct group_prefix {
  T before;  ///< The values of the earlier work-items; meaningless in the first.
  T total;   ///< The values of the whole group.
};

template <class Item, class T, class Op>
KI_INLINE group_prefix<T> scan_group(const Item& item, const T& value, const Op& op) {
  T* scratch = group_scratch<T>::claim(item);
  const int lane = item.sub_group_local_id();
  const T inclusive = sub_group_inclusive_scan(item, value, op);
  group_prefix<T> result{shuffle_up(item, inclusive, 1), value};
  T earlier = value;
  share_totals(item, scratch, inclusive, lane == item.sub_group_size() - 1, item.num_sub_groups(),
               [&](int sub_group, const T& total) {
                 if (sub_group == item.sub_group_id()) earlier = result.total;
                 result.total = sub_group == 0 ? total : static_cast<T>(op(result.total, total));
               });
  if (item.sub_group_id() > 0) result.before = lane == 0 ? earlier : static_cast<T>(op(earlier, result.before));
  return result;
}

}  // namespace detail

/// Combines all values in the order of `local_linear_id`, with an associative operation.
/// Every work-item gets the result.
template <WorkItem Item, TriviallyCopyable T, Operation<T> Op>
KI_INLINE T group_reduce(const Item& item, const T& value, const Op& op) {
  T* scratch = detail::group_scratch<T>::claim(item);
  const T partial = sub_group_reduce(item, value, op);
  T result = partial;
  detail::share_totals(
      item, scratch, partial, item.sub_group_local_id() == 0, item.num_sub_groups(),
      [&](int sub_group, const T& total) { result = sub_group == 0 ? total : static_cast<T>(op(result, total)); });
  return result;
}

template <WorkItem Item>
KI_INLINE bool group_any(const Item& item, bool vote) {
  return group_reduce(item, vote ? 1 : 0, maximum{}) != 0;
}

template <WorkItem Item>
KI_INLINE bool group_all(const Item& item, bool vote) {
  return !group_any(item, !vote);
}

/// The value of the work-item with that `local_linear_id`, or the caller's own if there is none.
template <WorkItem Item, TriviallyCopyable T>
KI_INLINE T group_broadcast(const Item& item, const T& value, std::int64_t local_linear_id = 0) {
  T* scratch = detail::group_scratch<T>::claim(item);
  if (item.local_linear_id() == local_linear_id) detail::store_bytes(scratch, value);
  item.barrier();
  return local_linear_id >= 0 && local_linear_id < item.local_linear_size() ? *scratch : value;
}

/// Combines the values of this work-item and of those before it.
template <WorkItem Item, TriviallyCopyable T, Operation<T> Op>
KI_INLINE T group_inclusive_scan(const Item& item, const T& value, const Op& op) {
  const T before = detail::scan_group(item, value, op).before;
  return item.local_linear_id() == 0 ? value : static_cast<T>(op(before, value));
}

/// Combines `init` and the values of the work-items before this one.
template <WorkItem Item, TriviallyCopyable T, Operation<T> Op>
KI_INLINE T group_exclusive_scan(const Item& item, const T& value, const std::type_identity_t<T>& init, const Op& op) {
  const T before = detail::scan_group(item, value, op).before;
  return item.local_linear_id() == 0 ? init : static_cast<T>(op(init, before));
}

}  // namespace ki
