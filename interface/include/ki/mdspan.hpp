// Conversions between views and any implementation of mdspan. It includes none of them.
#pragma once

#include <array>
#include <cstddef>
#include <ki/compiler.hpp>
#include <ki/range.hpp>
#include <ki/view.hpp>

namespace ki {

namespace detail {

/// Implementations differ in the array type that they take, so it is the one that `strides()` gives.
template <class Mapping, class Array, std::size_t... Axis>
KI_FUNCTION Mapping make_mapping(const Array& extents, [[maybe_unused]] const Array& strides,
                                 std::index_sequence<Axis...> /*axes*/) {
  const typename Mapping::extents_type shape(extents[Axis]...);
  if constexpr (std::is_constructible_v<Mapping, decltype(shape)>) {
    return Mapping(shape);
  } else {
    return Mapping(shape, decltype(std::declval<Mapping>().strides()){strides[Axis]...});
  }
}

}  // namespace detail

template <class M>
concept Mdspan = requires(const M& array) {
  typename M::mapping_type;
  { array.data_handle() } -> std::convertible_to<typename M::element_type*>;
  array.stride(0);
};

/// Views the elements of an mdspan, axis for axis. Its first stride must be 1, as in `layout_left`.
template <Mdspan M>
KI_FUNCTION auto wrap(const M& array) {
  constexpr int rank = static_cast<int>(M::rank());
  point<rank> extents;
  point<rank> pitches;
  for (int axis = 0; axis < rank; ++axis) {
    extents[axis] = static_cast<std::int64_t>(array.extent(axis));
    pitches[axis] = axis == 0 && extents[0] <= 1 ? 1 : static_cast<std::int64_t>(array.stride(axis));
  }
  return view<typename M::element_type, rank>(array.data_handle(), {point<rank>(), extents}, pitches);
}

/// The elements of a view as the mdspan type `M`, indexed from 0. `M` has `layout_stride`, or for
/// a contiguous view `layout_left`; host code refuses a layout that does not match.
template <Mdspan M, class T, int Rank>
  requires(M::rank() == Rank)
KI_FUNCTION M to_mdspan(const view<T, Rank>& elements) {
  using index = typename M::index_type;
  using mapping = typename M::mapping_type;
  std::array<index, Rank> extents{};
  std::array<index, Rank> strides{};
  for (int axis = 0; axis < Rank; ++axis) {
    extents[axis] = static_cast<index>(elements.extent(axis));
    strides[axis] = static_cast<index>(elements.pitch(axis));
  }
  const M array(elements.data(), detail::make_mapping<mapping>(extents, strides, std::make_index_sequence<Rank>()));
#ifndef KI_DEVICE_PASS
  for (int axis = 0; axis < Rank && elements.size() > 0; ++axis) {
    const bool same_stride = elements.extent(axis) == 1 || std::cmp_equal(array.stride(axis), elements.pitch(axis));
    if (!same_stride || std::cmp_not_equal(array.extent(axis), elements.extent(axis))) {
      detail::refuse(
          "that mdspan type cannot hold axis %d of the view, with extent %ld and pitch %ld; use layout_stride", axis,
          elements.extent(axis), elements.pitch(axis));
    }
  }
#endif
  return array;
}

}  // namespace ki
