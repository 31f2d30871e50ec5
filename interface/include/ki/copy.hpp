// Fills, copies and transfers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ki/buffer.hpp>
#include <ki/concepts.hpp>
#include <ki/detail/divider.hpp>
#include <ki/for_each.hpp>
#include <ki/queue.hpp>
#include <ki/view.hpp>
#include <span>
#include <type_traits>
#include <vector>

namespace ki {

/// A buffer or a view.
template <class T>
concept Array = detail::is_buffer<std::remove_cvref_t<T>> || detail::is_view<std::remove_cvref_t<T>>;

/// Contiguous host memory, such as a `std::vector` or a `std::span`.
template <class T>
concept HostArray = !Array<T> && requires(T& host) { std::span(host); };

namespace detail {

struct fill_kernel {
  template <class T, int Rank, class Value>
  KI_INLINE void operator()(const point<Rank>& at, const view<T, Rank>& to, const Value& value) const {
    to[at] = value;
  }
};

struct copy_kernel {
  template <class T, int Rank>
  KI_INLINE void operator()(const point<Rank>& at, const view<T, Rank>& to, const view<const T, Rank>& from,
                            const point<Rank>& shift) const {
    to[at] = from[at + shift];
  }
};

/// One side of a copy.
template <class T, int Rank>
struct endpoint {
  view<T, Rank> elements;
  bool is_pageable;
};

template <class B, class A>
auto endpoint_of(const B& be, A& array) {
  if constexpr (HostArray<A>) {
    return endpoint{wrap(std::span(array)), true};
  } else {
    const auto elements = argument_converter<B>{be}(array);
    bool is_pageable = false;
    if constexpr (HasPageableMemory<B> && is_view<std::remove_const_t<A>>) {
      is_pageable = elements.size() > 0 && be.is_pageable(elements.data());
    }
    return endpoint{elements, is_pageable};
  }
}

/// Copies between views of the same extents, on the host or with a kernel.
template <class B, class T, int Rank>
void copy_elements(const B& be, bool on_host, const view<T, Rank>& to, const view<const T, Rank>& from) {
  const point<Rank> shift = from.range().lower() - to.range().lower();
  if (on_host) {
    be.synchronize();
    const flat_range<Rank> points(to.range());
    for (std::int64_t i = 0; i < points.size(); ++i) copy_kernel{}(points[i], to, from, shift);
  } else {
    for_each(be, to.range(), copy_kernel{}, to, from, shift);
  }
}

/// Whether two views might share an element. Parts of one array are told apart by their ranges.
template <class T, int Rank, int FromRank>
bool may_overlap(const view<T, Rank>& to, const view<const T, FromRank>& from) {
  if (!footprint(to).overlaps(footprint(from))) return false;
  if constexpr (Rank == FromRank) {
    std::int64_t distance = 0;
    bool apart = false;
    for (int axis = 0; axis < Rank; ++axis) {
      const std::int64_t lower = least(to.range().lower()[axis], from.range().lower()[axis]);
      const std::int64_t span = greatest(to.range().upper()[axis], from.range().upper()[axis]) - lower;
      if (to.pitch(axis) != from.pitch(axis) || to.pitch(axis) <= 0) return true;
      if (axis + 1 < Rank && span > to.pitch(axis + 1) / to.pitch(axis)) return true;
      distance += (from.range().lower()[axis] - to.range().lower()[axis]) * to.pitch(axis);
      apart = apart || span >= to.extent(axis) + from.extent(axis);
    }
    return !apart || from.data() - to.data() != distance;
  }
  return true;
}

/// Contiguous memory on the same side as an endpoint, which lives as long as this does.
template <class T>
struct staging {
  buffer<T> device;
  std::vector<std::byte> host;

  template <class B>
  T* reserve(const B& be, bool on_host, std::int64_t count) {
    if (!on_host) {
      device = allocate<T>(be, count);
      return argument_converter<B>{be}(device).data();
    }
    std::size_t room = (static_cast<std::size_t>(count) + 1) * sizeof(T);
    host.resize(room);
    void* first = host.data();
    return static_cast<T*>(std::align(alignof(T), room - sizeof(T), first, room));
  }
};

template <class B, class T, int Rank, int FromRank>
void copy_endpoints(const B& be, const endpoint<T, Rank>& to, const endpoint<const T, FromRank>& from) {
  const std::int64_t count = to.elements.size();
  const bool waits = to.is_pageable || from.is_pageable;
  if (waits) refuse_if_recording(be, "a copy with pageable host memory");
  if (count == 0) return;

  const bool overlaps = may_overlap(to.elements, from.elements);
  const bool scatters = !to.elements.is_contiguous();
  const bool gathers = !from.elements.is_contiguous();
  if constexpr (Rank == FromRank && Rank > 1) {
    if ((scatters || gathers) && !waits && !overlaps) return copy_elements(be, false, to.elements, from.elements);
  }
  staging<T> gathered;
  staging<T> landed;
  const T* source = from.elements.data();
  if (gathers || overlaps) {
    T* dense = gathered.reserve(be, from.is_pageable, count);
    if (!gathers) {
      submit(be, [=](const B& target) { target.copy(dense, source, count * sizeof(T)); });
    } else if constexpr (FromRank > 1) {
      copy_elements(be, from.is_pageable, wrap(dense, from.elements.range()), from.elements);
    }
    source = dense;
  }
  T* destination = scatters ? landed.reserve(be, to.is_pageable, count) : to.elements.data();
  submit(be, [=](const B& target) { target.copy(destination, source, count * sizeof(T)); });
  if constexpr (Rank > 1) {
    if (scatters) copy_elements(be, to.is_pageable, to.elements, view<const T, Rank>(destination, to.elements.range()));
  }
  if (waits) be.synchronize();
}

}  // namespace detail

/// Sets every element of a buffer or view.
template <Backend B, Array A>
void fill(const B& be, A&& array, const typename std::remove_cvref_t<A>::value_type& value) {
  const auto elements = detail::argument_converter<B>{be}(array);
  static_assert(!std::is_const_v<typename decltype(elements)::element_type>, "ki::fill: the destination is const");
  if (elements.is_contiguous()) {
    for_each(be, elements.size(), detail::fill_kernel{}, wrap(elements.data(), elements.size()), value);
  } else if constexpr (decltype(elements)::rank > 1) {
    for_each(be, elements.range(), detail::fill_kernel{}, elements, value);
  }
}

/// Copies between buffers, views and host arrays, which may overlap. Sides of one rank need the same
/// extents, and others the same size. It is done with pageable host memory when it returns.
template <Backend B, class To, class From>
  requires(Array<To> || HostArray<To>) && (Array<From> || HostArray<From>)
void copy(const B& be, To&& destination, From&& source) {
  const auto to = detail::endpoint_of(be, destination);
  const auto from = detail::endpoint_of(be, source);
  // nvcc 12.4 mistakes a bare decltype here for another type.
  using to_view = std::remove_const_t<decltype(to.elements)>;
  using from_view = std::remove_const_t<decltype(from.elements)>;
  using T = typename to_view::element_type;
  static_assert(
      std::same_as<T, typename from_view::value_type> && std::is_trivially_copyable_v<T>,
      "ki::copy: both sides need the same trivially copyable element type, and the destination cannot be const");
  bool matches = to.elements.size() == from.elements.size();
  for (int axis = 0; to_view::rank == from_view::rank && axis < to_view::rank; ++axis) {
    matches = matches && to.elements.extent(axis) == from.elements.extent(axis);
  }
  if (!matches) {
    detail::refuse("a copy needs equal sizes, but the destination has %ld elements, %s, and the source %ld, %s",
                   to.elements.size(), detail::text_of(to.elements.range()).c_str(), from.elements.size(),
                   detail::text_of(from.elements.range()).c_str());
  }
  detail::copy_endpoints(be, to, detail::endpoint<const T, from_view::rank>{from.elements, from.is_pageable});
}

/// Device memory with every element set to `value`.
template <class T, Backend B, class... Extents>
  requires Shape<Extents...>
auto full(const B& be, const T& value, const Extents&... extents) {
  auto result = allocate<T>(be, extents...);
  ki::fill(be, result, value);
  return result;
}

template <class T, Backend B, class... Extents>
  requires Shape<Extents...>
auto zeros(const B& be, const Extents&... extents) {
  return full<T>(be, T{}, extents...);
}

template <class T, Backend B, class... Extents>
  requires Shape<Extents...>
auto ones(const B& be, const Extents&... extents) {
  return full<T>(be, T(1), extents...);
}

/// A new buffer with a host array's elements: of rank 1, or of the extents given, x fastest.
template <Backend B, HostArray Host, class... Extents>
  requires(sizeof...(Extents) == 0 || Shape<Extents...>)
auto to_device(const B& be, const Host& host, const Extents&... extents) {
  const std::span elements(host);
  if constexpr (sizeof...(Extents) == 0) {
    return to_device(be, host, elements.size());
  } else {
    auto result = allocate<typename decltype(elements)::value_type>(be, extents...);
    ki::copy(be, result, elements);
    return result;
  }
}

/// Waits, and returns the elements of a buffer or view, x fastest.
template <Backend B, Array A>
std::vector<typename A::value_type> to_host(const B& be, const A& array) {
  using T = typename A::value_type;
  const auto count = static_cast<std::size_t>(array.size());
  if (count == 0) synchronize(be);
  if constexpr (std::same_as<T, bool>) {  // std::vector<bool> holds bits.
    const auto bytes = std::make_unique<bool[]>(count);
    ki::copy(be, std::span(bytes.get(), count), array);
    return {bytes.get(), bytes.get() + count};
  } else {
    std::vector<T> host(count);
    ki::copy(be, host, array);
    return host;
  }
}

}  // namespace ki
