// Local memory, passed to a launch as an argument so that the planner knows its size.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ki/detail/validate.hpp>
#include <ki/device.hpp>
#include <ki/range.hpp>
#include <ki/view.hpp>

namespace ki {
namespace detail {

template <class T>
struct local_base {
  static_assert(std::is_trivially_copyable_v<T>, "ki: local memory holds trivially copyable types only");
  static_assert(alignof(T) <= local_alignment, "ki: local memory is aligned to at most 128 bytes");
  using local_element = T;
};

template <class T, int Rank>
struct dynamic_local : local_base<T> {
  range<Rank> box;
  KI_INLINE range<Rank> indices(std::int64_t /*items*/) const { return {point<Rank>(), box.upper()}; }
};

template <class T, std::int64_t... Extents>
struct static_local : local_base<T> {
  static_assert(((Extents >= 0) && ...), "ki: local memory cannot have a negative extent");
  KI_INLINE range<sizeof...(Extents)> indices(std::int64_t /*items*/) const { return {Extents...}; }
};

template <class T>
struct per_item_local : local_base<T> {
  static constexpr bool grows_with_group = true;
  KI_INLINE range<1> indices(std::int64_t items) const { return {items}; }
};

template <class A>
concept LocalArgument = requires { typename A::local_element; };
template <class A>
concept PerItemArgument = LocalArgument<A> && A::grows_with_group;

/// Hands out a group's local memory: first the arguments of fixed size, then those for each item.
class local_cursor {
 public:
  KI_INLINE explicit local_cursor(std::int64_t items) : items_(items) {}

  /// Sets `offset` if the argument is local memory of the kind that this pass places.
  template <bool PerItem, class A>
  KI_INLINE void place([[maybe_unused]] const A& argument, [[maybe_unused]] std::size_t& offset) {
    if constexpr (LocalArgument<A> && PerItemArgument<A> == PerItem) {
      using T = typename A::local_element;
      // 16 bytes let the compiler merge neighbouring accesses.
      offset = round_up(used_, PerItem ? alignof(T) : greatest(alignof(T), 16));
      used_ = offset + static_cast<std::size_t>(argument.indices(items_).size()) * sizeof(T);
    }
  }

  KI_INLINE std::size_t used() const { return used_; }

 private:
  std::int64_t items_;
  std::size_t used_ = 0;
};

/// A bound, for any group size, on what `local_cursor` hands out.
template <class... Args>
local_request request_local([[maybe_unused]] const Args&... arguments) {
  local_cursor cursor(0);
  [[maybe_unused]] std::size_t offset = 0;
  (cursor.place<false>(arguments, offset), ...);
  local_request request{cursor.used(), 0};
  [[maybe_unused]] bool is_inexact = false;
  [[maybe_unused]] const auto add = [&]<class A>(const A& /*argument*/) {
    if constexpr (PerItemArgument<A>) {
      using T = typename A::local_element;
      // Where the padding depends on the group's size, its worst case counts.
      if (request.per_item % alignof(T) != 0 || is_inexact) {
        request.fixed += alignof(T) - 1;
        is_inexact = true;
      } else {
        request.fixed = round_up(request.fixed, alignof(T));
      }
      request.per_item += sizeof(T);
    }
  };
  (add(arguments), ...);
  return request;
}

}  // namespace detail

/// Local memory with extents known at run time. The kernel receives a `view<T, Rank>`.
template <class T, std::integral... Extents>
  requires(sizeof...(Extents) > 0)
detail::dynamic_local<T, sizeof...(Extents)> local(Extents... extents) {
  const range<sizeof...(Extents)> box{extents...};
  const std::int64_t count = detail::checked_size(box);
  if (static_cast<std::size_t>(count) > (std::size_t{1} << 48) / sizeof(T)) {
    detail::refuse("local memory of %ld elements of %zu bytes is over every device's limit", count, sizeof(T));
  }
  return {{}, box};
}

/// Local memory whose extents are constants in the kernel.
template <class T, std::int64_t First, std::int64_t... Rest>
constexpr detail::static_local<T, First, Rest...> local() {
  return {};
}

/// Local memory with one element for each work-item, whatever the group's size turns out to be.
template <class T>
constexpr detail::per_item_local<T> local_per_item() {
  return {};
}

}  // namespace ki
