// Views: non-owning, indexed windows on memory.
#pragma once

#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/error.hpp>
#include <ki/range.hpp>
#include <span>
#include <type_traits>

namespace ki {
namespace detail {

/// Set by a backend that checks bounds, while it runs a kernel on this thread.
KI_PROCESS_WIDE inline thread_local bool bounds_are_checked = false;

/// Declared `const` so that one call serves a whole function. A loop that has already branched on
/// it holds no check, even for views that the kernel captured, and still vectorises.
[[gnu::const, gnu::noinline]] inline bool checking_bounds() noexcept { return bounds_are_checked; }

template <int Rank>
[[noreturn, gnu::cold, gnu::noinline]] void out_of_bounds(point<Rank> at, range<Rank> box) {
  fault("index %s is out of bounds for a view over %s", text_of(at).c_str(), text_of(box).c_str());
}

template <int Rank>
[[noreturn, gnu::cold, gnu::noinline]] void not_a_subrange(range<Rank> part, range<Rank> whole) {
  refuse("the sub-view %s does not lie within %s", text_of(part).c_str(), text_of(whole).c_str());
}

}  // namespace detail

/// Elements of type `T` indexed by a range. The x stride is 1; each other axis has a pitch.
template <class T, int Rank = 1>
class view {
 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;
  static constexpr int rank = Rank;

  constexpr view() = default;

  /// Densely packed elements, of which `first` is at the range's lower corner.
  KI_INLINE view(T* first, const ki::range<Rank>& box) : range_(box) {
    std::uint64_t pitch = 1;
    for (int axis = 1; axis < Rank; ++axis) {
      pitch *= static_cast<std::uint64_t>(box.extent(axis - 1));
      pitches_[axis - 1] = static_cast<std::int64_t>(pitch);
    }
    place(first);
  }

  /// Elements with a pitch, in elements, for each axis; that of x must be 1.
  KI_INLINE view(T* first, const ki::range<Rank>& box, const point<Rank>& pitches) : range_(box) {
#ifndef KI_DEVICE_PASS
    if (pitches[0] != 1) detail::refuse("a view's x stride must be 1, not %ld", pitches[0]);
#endif
    for (int axis = 1; axis < Rank; ++axis) pitches_[axis - 1] = pitches[axis];
    place(first);
  }

  template <class Mutable>
    requires std::same_as<const Mutable, T>
  KI_INLINE view(const view<Mutable, Rank>& other) : origin_(other.origin_), range_(other.range_) {
    for (int axis = 1; axis < Rank; ++axis) pitches_[axis - 1] = other.pitches_[axis - 1];
  }

  KI_INLINE T& operator[](const point<Rank>& at) const {
#ifdef KI_DEVICE_PASS
    // In bytes, each axis costs one multiply-add. The host's loops vectorise better in elements.
    auto* address = reinterpret_cast<char*>(const_cast<value_type*>(origin_ + at[0]));
    for (int axis = 1; axis < Rank; ++axis) address += at[axis] * (pitch(axis) * element_bytes);
    return *reinterpret_cast<T*>(address);
#else
    if (detail::checking_bounds() && !range_.contains(at)) detail::out_of_bounds(at, range_);
    return origin_[offset(at)];
#endif
  }
  template <std::integral I>
    requires(Rank == 1)
  KI_INLINE T& operator[](I index) const {
    return (*this)[point<1>(index)];
  }
  template <Index... I>
    requires(sizeof...(I) == Rank)
  KI_INLINE T& operator()(I... indices) const {
    return (*this)[point<Rank>(indices...)];
  }

  KI_INLINE const ki::range<Rank>& range() const { return range_; }
  KI_INLINE std::int64_t extent(int axis) const { return range_.extent(axis); }
  KI_INLINE std::int64_t size() const { return range_.size(); }
  /// The distance, in elements, between neighbours on an axis.
  KI_INLINE std::int64_t pitch(int axis) const { return axis == 0 ? 1 : pitches_[axis - 1]; }
  /// The element at the range's lower corner.
  KI_INLINE T* data() const { return size() == 0 ? origin_ : origin_ + offset(range_.lower()); }

  /// Whether the elements follow each other in memory, x fastest, with no gaps.
  KI_FUNCTION bool is_contiguous() const {
    if (size() == 0) return true;
    std::int64_t dense = 1;
    for (int axis = 1; axis < Rank; ++axis) {
      dense *= extent(axis - 1);
      if (extent(axis) > 1 && pitch(axis) != dense) return false;
    }
    return true;
  }

  /// A part of this view, with the same indices. Host code refuses a part that sticks out.
  KI_INLINE view subview(const ki::range<Rank>& part) const {
#ifndef KI_DEVICE_PASS
    for (int axis = 0; axis < Rank; ++axis) {
      if (part.lower()[axis] < range_.lower()[axis] || part.upper()[axis] > range_.upper()[axis] ||
          part.upper()[axis] < part.lower()[axis]) {
        detail::not_a_subrange(part, range_);
      }
    }
#endif
    view narrowed = *this;
    narrowed.range_ = part;
    return narrowed;
  }

  /// The elements as a `std::span`. Host code refuses a view that is not contiguous.
  KI_FUNCTION std::span<T> span() const {
#ifndef KI_DEVICE_PASS
    if (!is_contiguous()) detail::refuse("a view with gaps between its rows cannot become a span");
#endif
    return {data(), static_cast<std::size_t>(size())};
  }

  /// Where index 0 would be, which may lie outside the view.
  KI_INLINE T* origin() const { return origin_; }

  /// The same view through another pointer to its origin, such as a `__restrict__` one.
  KI_INLINE view through(T* origin) const {
    view same = *this;
    same.origin_ = origin;
    return same;
  }

  /// The same view, given that its pitches in bytes fit 32 bits, which makes each multiplication cheaper.
  KI_INLINE view with_short_pitches() const {
    view same = *this;
    for (int axis = 1; axis < Rank; ++axis)
      same.pitches_[axis - 1] =
          compiler::opaque(static_cast<std::int32_t>(pitch(axis) * element_bytes)) / element_bytes;
    return same;
  }

 private:
  template <class, int>
  friend class view;

  static constexpr auto element_bytes = static_cast<std::int64_t>(sizeof(T));

  KI_INLINE std::int64_t offset(const point<Rank>& at) const {
    std::int64_t elements = at[0];
    for (int axis = 1; axis < Rank; ++axis) elements += at[axis] * pitches_[axis - 1];
    return elements;
  }
  KI_INLINE void place(T* first) {
#ifndef KI_DEVICE_PASS  // There, the test would hide that a pointer is to local memory.
    if (first == nullptr) return;
#endif
    origin_ = first - offset(range_.lower());
  }

  T* origin_ = nullptr;  // Where index 0 would be, so that an access subtracts nothing.
  ki::range<Rank> range_;
  std::int64_t pitches_[Rank > 1 ? Rank - 1 : 1]{};
};

/// Views the caller's own memory, given its extents or its range.
template <class T, class... Extents>
  requires requires(Extents... extents) { range{extents...}; }
KI_FUNCTION auto wrap(T* first, const Extents&... extents) {
  const range box{extents...};
#ifndef KI_DEVICE_PASS
  detail::checked_size(box);
#endif
  return view<T, decltype(box)::rank>(first, box);
}

template <class T, std::size_t Extent>
KI_FUNCTION view<T> wrap(std::span<T, Extent> elements) {
  return wrap(elements.data(), elements.size());
}

namespace detail {

template <class T>
inline constexpr bool is_view = false;
template <class T, int Rank>
inline constexpr bool is_view<view<T, Rank>> = true;

/// The addresses that a view spans, gaps included.
struct footprint {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  footprint() = default;
  template <class T, int Rank>
  explicit footprint(const view<T, Rank>& elements) {
    if (elements.size() == 0) return;
    begin = reinterpret_cast<std::uintptr_t>(elements.data());
    end = begin + sizeof(T);
    for (int axis = 0; axis < Rank; ++axis) {
      const std::int64_t reach = (elements.extent(axis) - 1) * elements.pitch(axis);
      (reach < 0 ? begin : end) += static_cast<std::uintptr_t>(reach) * sizeof(T);
    }
  }

  bool overlaps(const footprint& other) const { return begin < other.end && other.begin < end; }
};

}  // namespace detail
}  // namespace ki
