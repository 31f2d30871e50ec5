// The kernel bodies that every way of a case shares. They are generic in their arrays.
#pragma once

#include <cstdint>
#include <ki/ki.hpp>

namespace ki::bench {

/// A dense array as a peer's user would write one, so that no peer pays for a `ki::view`.
template <class T, int Rank>
struct plain_array {
  using value_type = T;
  T* data;
  std::int64_t extents[Rank];

  explicit plain_array(const view<T, Rank>& dense) : data(dense.data()) {
    for (int axis = 0; axis < Rank; ++axis) extents[axis] = dense.extent(axis);
  }
  KI_INLINE std::int64_t extent(int axis) const { return extents[axis]; }
  KI_INLINE T& operator[](const point<Rank>& at) const {
    std::int64_t offset = at[Rank - 1];
    for (int axis = Rank - 2; axis >= 0; --axis) offset = offset * extents[axis] + at[axis];
    return data[offset];
  }
  template <class... I>
  KI_INLINE T& operator()(I... indices) const {
    return (*this)[point<Rank>(indices...)];
  }
};

/// A kernel with its three arrays, for peers.
template <class K, class T, int Rank>
struct plain_body {
  plain_array<T, Rank> c, a, b;
  KI_INLINE void operator()(const point<Rank>& at) const { K{}(at, c, a, b); }
};

#define KI_MAP_KERNEL(name, arrays_moved, ...)                                                         \
  struct name {                                                                                        \
    static constexpr const char* label = #name;                                                        \
    static constexpr int arrays = arrays_moved;                                                        \
    template <int Rank, class A, class T = typename A::value_type>                                     \
    KI_INLINE void operator()(point<Rank> at, A c, [[maybe_unused]] A a, [[maybe_unused]] A b) const { \
      c[at] = static_cast<T>(__VA_ARGS__);                                                             \
    }                                                                                                  \
  }

/// The neighbours on every axis, less the centre; at an edge a point stands in for its neighbour.
template <int Rank, class A>
KI_INLINE auto clamped_laplacian(const point<Rank>& at, const A& a) {
  auto sum = a[at] * (-2 * Rank);
  for (int axis = 0; axis < Rank; ++axis) {
    point<Rank> below = at;
    point<Rank> above = at;
    below[axis] = at[axis] > 0 ? at[axis] - 1 : at[axis];
    above[axis] = at[axis] + 1 < a.extent(axis) ? at[axis] + 1 : at[axis];
    sum += a[below] + a[above];
  }
  return sum;
}

/// Keeps `Live` values in registers through `rounds` rounds.
template <int Live, class T>
KI_INLINE T churn(T first, T second, int rounds) {
  T state[Live];
  KI_UNROLL
  for (int i = 0; i < Live; ++i) state[i] = first + static_cast<T>(i);
  KI_NO_UNROLL
  for (int round = 0; round < rounds; ++round) {
    KI_UNROLL
    for (int i = 0; i < Live; ++i) state[i] = state[(i + 7) % Live] * T(0.5) + second;
  }
  KI_UNROLL
  for (const T value : state) first += value;
  return first;
}

KI_MAP_KERNEL(sum, 3, a[at] + b[at]);
KI_MAP_KERNEL(set, 1, 3);
KI_MAP_KERNEL(stencil, 2, clamped_laplacian(at, a));
KI_MAP_KERNEL(transpose, 2, a(at[1], at[0]));
KI_MAP_KERNEL(move, 2, a[at]);
KI_MAP_KERNEL(scale, 2, T(0.5) * a[at]);
KI_MAP_KERNEL(triad, 3, a[at] + T(0.5) * b[at]);
KI_MAP_KERNEL(axpy, 3, c[at] + T(0.5) * a[at]);
KI_MAP_KERNEL(registers, 3, churn<96>(a[at], b[at], 4));
KI_MAP_KERNEL(heavy, 3, churn<16>(a[at], b[at], 2000));

/// The 7-point stencil as a solver has it: over the inner points, with no clamping.
struct inner_stencil {
  static constexpr const char* label = "inner stencil";
  static constexpr int arrays = 2;
  static constexpr int halo = 1;
  template <class A>
  KI_INLINE void operator()(point<3> at, A c, A a, A /*b*/) const {
    const auto [i, j, k] = at;
    c[at] =
        a(i - 1, j, k) + a(i + 1, j, k) + a(i, j - 1, k) + a(i, j + 1, k) + a(i, j, k - 1) + a(i, j, k + 1) - 6 * a[at];
  }
};

#undef KI_MAP_KERNEL

struct product {
  template <class A>
  KI_INLINE auto operator()(point<1> i, A a, A b) const {
    return a[i] * b[i];
  }
};

struct element {
  template <class A>
  KI_INLINE auto operator()(point<1> i, A a) const {
    return a[i];
  }
};

/// A link of a chain: every launch needs the result of the one before.
template <int Bytes>
struct step_size {
  float values[Bytes / sizeof(float)];
};

struct chain_link {
  template <int Rank, class A, int Bytes>
  KI_INLINE void operator()(point<Rank> at, A y, const step_size<Bytes>& step) const {
    y[at] += step.values[0];
  }
};

/// A link with its arguments, for peers.
template <int Rank, int Bytes>
struct plain_link {
  plain_array<float, Rank> y;
  step_size<Bytes> size;
  KI_INLINE void operator()(const point<Rank>& at) const { chain_link{}(at, y, size); }
};

/// A range kernel of up to three axes as a work-group kernel, one point a work-item.
template <class K, int Rank>
struct one_point_each {
  point<Rank> lower;
  template <WorkItem Item, class... Args>
  KI_INLINE void operator()(const Item& item, const Args&... arguments) const {
    point<Rank> at = lower;
    for (int axis = 0; axis < Rank; ++axis) at[axis] += item.global_id()[axis];
    if (item.in_range()) K{}(at, arguments...);
  }
};

template <int Rank>
index3 extents_of(const range<Rank>& box) {
  index3 extents{1, 1, 1};
  for (int axis = 0; axis < Rank; ++axis) extents[axis] = box.extent(axis);
  return extents;
}

/// Small whole numbers, which floats sum exactly, in no short pattern.
struct make_input {
  template <class T>
  KI_INLINE void operator()(point<1> i, view<T> out, int seed) const {
    out[i] = static_cast<T>((static_cast<std::uint32_t>(i + seed) * 2654435761U >> 20) % 7);
  }
};

template <class T, class B, int Rank>
buffer<T, Rank> input(const B& be, const range<Rank>& box, int seed) {
  auto values = allocate<T>(be, box);
  for_each(be, box.size(), make_input{}, wrap(values.data(), box.size()), seed);
  return values;
}

struct differs {
  template <class T>
  KI_INLINE int operator()(point<1> i, const T* found, const T* wanted) const {
    const double gap = static_cast<double>(found[i]) - static_cast<double>(wanted[i]);
    return gap * gap <= 1e-10 * static_cast<double>(wanted[i]) * static_cast<double>(wanted[i]) ? 0 : 1;
  }
};

template <class B, class T, int Rank>
bool same_values(const B& be, const buffer<T, Rank>& found, const buffer<T, Rank>& wanted) {
  return reduce(be, found.size(), 0, plus{}, differs{}, found.data(), wanted.data()) == 0;
}

}  // namespace ki::bench
