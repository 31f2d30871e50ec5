// Collectives over a sub-group. Every member must make the same call.
#pragma once

#include <cstdint>
#include <cstring>
#include <ki/compiler.hpp>
#include <ki/operations.hpp>
#include <ki/work_item.hpp>
#include <type_traits>

namespace ki {

template <class T>
concept TriviallyCopyable = std::is_trivially_copyable_v<T>;

namespace detail {

/// A value as the 32-bit words in which work-items exchange it.
template <class T>
struct words_of {
  static constexpr int count = (sizeof(T) + 3) / 4;
  std::uint32_t word[count]{};

  words_of() = default;
  KI_INLINE explicit words_of(const T& value) { __builtin_memcpy(word, static_cast<const void*>(&value), sizeof(T)); }
  KI_INLINE void copy_to(T& value) const { __builtin_memcpy(static_cast<void*>(&value), word, sizeof(T)); }
};

/// The value of `lane`, which is one of the `members` present.
template <class Item, class T>
KI_INLINE T read_lane([[maybe_unused]] const Item& item, T value, [[maybe_unused]] int lane,
                      [[maybe_unused]] int members) {
  if constexpr (RawSubGroups<typename Item::raw_type>) {
    words_of<T> words(value);
    KI_UNROLL
    for (std::uint32_t& word : words.word) word = item.raw().shuffle(word, lane, Item::lane_mask(members));
    words.copy_to(value);
  }
  return value;
}

/// Combines the first `count` lanes, in order, into lane 0.
template <class Item, class T, class Op>
KI_INLINE T reduce_to_first_lane(const Item& item, T value, int count, const Op& op) {
  const int lane = item.sub_group_local_id();
  const int members = item.sub_group_size();
  KI_UNROLL
  for (int distance = 1; distance < item.max_sub_group_size(); distance *= 2) {
    const T other = read_lane(item, value, lane + distance < members ? lane + distance : lane, members);
    if (lane + distance < count) value = op(value, other);
  }
  return value;
}

template <class Item, class T, class Op>
KI_INLINE T scan_lanes(const Item& item, T value, int members, const Op& op) {
  const int lane = item.sub_group_local_id();
  KI_UNROLL
  for (int distance = 1; distance < item.max_sub_group_size(); distance *= 2) {
    const T other = read_lane(item, value, lane >= distance ? lane - distance : lane, members);
    if (lane >= distance) value = op(other, value);
  }
  return value;
}

}  // namespace detail

/// The value that `lane` passed, or the caller's own if there is no such member.
template <WorkItem Item, TriviallyCopyable T>
KI_INLINE T shuffle(const Item& item, const T& value, std::int64_t lane) {
  const int members = item.sub_group_size();
  const bool present = lane >= 0 && lane < members;
  return detail::read_lane(item, value, present ? static_cast<int>(lane) : item.sub_group_local_id(), members);
}

/// The value of the lane `distance` below.
template <WorkItem Item, TriviallyCopyable T>
KI_INLINE T shuffle_up(const Item& item, const T& value, int distance) {
  return shuffle(item, value, std::int64_t{item.sub_group_local_id()} - distance);
}

/// The value of the lane `distance` above.
template <WorkItem Item, TriviallyCopyable T>
KI_INLINE T shuffle_down(const Item& item, const T& value, int distance) {
  return shuffle(item, value, std::int64_t{item.sub_group_local_id()} + distance);
}

template <WorkItem Item, TriviallyCopyable T>
KI_INLINE T shuffle_xor(const Item& item, const T& value, int mask) {
  return shuffle(item, value, item.sub_group_local_id() ^ mask);
}

/// One bit for each lane that passed true; absent lanes are 0.
template <WorkItem Item>
KI_INLINE std::uint64_t ballot([[maybe_unused]] const Item& item, bool vote) {
  if constexpr (RawSubGroups<typename Item::raw_type>) {
    return item.raw().ballot(vote, Item::lane_mask(item.sub_group_size()));
  } else {
    return vote ? 1 : 0;
  }
}

template <WorkItem Item>
KI_INLINE bool sub_group_any(const Item& item, bool vote) {
  return ballot(item, vote) != 0;
}

template <WorkItem Item>
KI_INLINE bool sub_group_all(const Item& item, bool vote) {
  return ballot(item, !vote) == 0;
}

/// The value of one lane, the same for every member.
template <WorkItem Item, TriviallyCopyable T>
KI_INLINE T sub_group_broadcast(const Item& item, const T& value, std::int64_t lane = 0) {
  return shuffle(item, value, lane);
}

/// Combines the members' values in lane order, with an associative operation. All get the result.
template <WorkItem Item, TriviallyCopyable T, Operation<T> Op>
KI_INLINE T sub_group_reduce(const Item& item, T value, const Op& op) {
  const int width = item.max_sub_group_size();
  const int members = item.sub_group_size();
  if constexpr (requires { item.raw().reduce(value, op, std::uint64_t{}); }) {
    return item.raw().reduce(value, op, Item::lane_mask(members));
  } else {
    if (members < width)
      return detail::read_lane(item, detail::reduce_to_first_lane(item, value, members, op), 0, members);
    const int lane = item.sub_group_local_id();
    KI_UNROLL
    for (int distance = 1; distance < width; distance *= 2) {
      const T other = detail::read_lane(item, value, lane ^ distance, width);
      const bool comes_first = std::same_as<Op, plus> && std::is_arithmetic_v<T> ? true : (lane & distance) == 0;
      value = op(comes_first ? value : other, comes_first ? other : value);
    }
    return value;
  }
}

/// Combines the values of this lane and of those below it.
template <WorkItem Item, TriviallyCopyable T, Operation<T> Op>
KI_INLINE T sub_group_inclusive_scan(const Item& item, const T& value, const Op& op) {
  // With the full width as a constant, the shuffles need no mask.
  const int width = item.max_sub_group_size();
  const int members = item.sub_group_size();
  return members == width ? detail::scan_lanes(item, value, width, op) : detail::scan_lanes(item, value, members, op);
}

/// Combines `init` and the values of the lanes below this one.
template <WorkItem Item, TriviallyCopyable T, Operation<T> Op>
KI_INLINE T sub_group_exclusive_scan(const Item& item, const T& value, const std::type_identity_t<T>& init,
                                     const Op& op) {
  const T below = shuffle_up(item, sub_group_inclusive_scan(item, value, op), 1);
  return item.sub_group_local_id() == 0 ? init : static_cast<T>(op(init, below));
}

}  // namespace ki
