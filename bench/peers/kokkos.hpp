// Peer: Kokkos, on the same memory, with the same kernel bodies, and on a GPU the same stream.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Graph.hpp>
#include <concepts>
#include <ki/bench/cases.hpp>
#include <ki/default.hpp>
#include <memory>
#include <optional>

namespace ki::bench {

using kokkos_space = Kokkos::DefaultExecutionSpace;
inline constexpr bool kokkos_is_on_gpu = !std::is_same_v<kokkos_space, Kokkos::DefaultHostExecutionSpace>;

inline std::optional<kokkos_space> kokkos_instance;
inline const kokkos_space& space() { return *kokkos_instance; }

template <int Rank, class Body>
struct kokkos_body {
  Body body;
  template <class... I>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(I... indices) const {
    body(point<Rank>(indices...));
  }
};

/// x varies fastest. The tiles are Kokkos's default, or those that became so on GPUs in 5.1.
template <int Rank>
auto kokkos_policy(const range<Rank>& box, [[maybe_unused]] bool newer_tiles) {
  if constexpr (Rank == 1) {
    return Kokkos::RangePolicy<kokkos_space>(space(), box.lower()[0], box.upper()[0]);
  } else {
    using policy =
        Kokkos::MDRangePolicy<kokkos_space, Kokkos::Rank<Rank, Kokkos::Iterate::Left, Kokkos::Iterate::Left>>;
    constexpr int newer[3][4] = {{64, 4}, {32, 2, 4}, {16, 4, 1, 4}};
    typename policy::point_type lower;
    typename policy::point_type upper;
    typename policy::tile_type tiles{};
    for (int axis = 0; axis < Rank; ++axis) {
      lower[axis] = box.lower()[axis];
      upper[axis] = box.upper()[axis];
      if (newer_tiles) tiles[axis] = newer[Rank - 2][axis];
    }
    return policy(space(), lower, upper, tiles);
  }
}

template <int Rank, class Body>
void kokkos_for(const range<Rank>& box, const Body& body, bool newer_tiles = kokkos_is_on_gpu) {
  Kokkos::parallel_for(kokkos_policy(box, newer_tiles), kokkos_body<Rank, Body>{body});
}

using kokkos_node = Kokkos::Experimental::GraphNodeRef<kokkos_space>;

template <int Rank, class Body>
kokkos_node then_for(const kokkos_node& last, const range<Rank>& box, const Body& body) {
  return last.then_parallel_for(kokkos_policy(box, kokkos_is_on_gpu), kokkos_body<Rank, Body>{body});
}

/// Returns a call that submits the chain which `extend` hangs on the root node.
template <std::invocable<kokkos_node&> Extend>
auto kokkos_graph(const Extend& extend) {
  auto graph = Kokkos::Experimental::create_graph(space(), [&](kokkos_node last) { extend(last); });
  return [held = std::make_shared<decltype(graph)>(std::move(graph))] {
  // Kokkos 4.7 submits to its default stream unless told; 3.4, which the linter reads, cannot be told.
#if KOKKOS_VERSION >= 40000
    held->submit(space());
#else
    held->submit();
#endif
  };
}

template <class T>
struct kokkos_product {
  plain_array<T, 1> a, b;
  KOKKOS_FUNCTION void operator()(std::int64_t i, T& total) const { total += product{}(point<1>(i), a, b); }
};

struct kokkos_prefix {
  int* out;
  const int* in;
  KOKKOS_FUNCTION void operator()(std::int64_t i, int& total, bool is_final) const {
    if (is_final) out[i] = total;
    total += in[i];
  }
};

struct kokkos_peer {
  using B = default_backend;

  template <class K, class T, int Rank>
  static void add(const map_case<B, K, T, Rank>& c) {
    c.add("Kokkos", [](auto& d) { kokkos_for(d.box, d.body(), false); });
    if (kokkos_is_on_gpu) c.add("Kokkos 5.1 tiles", [](auto& d) { kokkos_for(d.box, d.body(), true); });
  }

  template <class T>
  static void add(const dot_case<B, T>& c) {
    c.add("Kokkos", [](auto& d) {
      T total = 0;
      Kokkos::parallel_reduce(kokkos_policy(d.a.range(), false),
                              kokkos_product<T>{plain_array(d.a.view()), plain_array(d.b.view())}, total);
      return total;
    });
  }

  static void add(const scan_case<B>& c) {
    c.add("Kokkos", [](auto& d) {
      Kokkos::parallel_scan(kokkos_policy(d.in.range(), false), kokkos_prefix{d.out.data(), d.in.data()});
    });
  }

  template <int Rank, int Bytes>
  static void add(const chain_case<B, Rank, Bytes>& c) {
    using chain = chain_case<B, Rank, Bytes>;
    using link = plain_link<Rank, Bytes>;
    c.add_eager("Kokkos", [](const B& /*be*/, view<float, Rank> y, const step_size<Bytes>& size) {
      kokkos_for(y.range(), link{plain_array(y), size});
    });
    c.add("Kokkos graph", [](const B& /*be*/, view<float, Rank> y, const step_size<Bytes>& size) {
      return [submit = kokkos_graph([&](kokkos_node& last) {
                for (int i = 0; i < chain::links_in_a_graph; ++i)
                  last = then_for(last, y.range(), link{plain_array(y), size});
              })] {
        for (int i = 0; i < chain::links / chain::links_in_a_graph; ++i) submit();
      };
    });
  }

  static void add(const overhead_case<B>& c) {
    c.add("Kokkos",
          [](const B& /*be*/, view<float> y) { kokkos_for(y.range(), plain_link<1, 16>{plain_array(y), {{1}}}); });
  }

  template <class Handle>
  static void start(const Handle& be) {
    Kokkos::initialize();
    if constexpr (kokkos_is_on_gpu) {
      kokkos_instance.emplace(be.native());
    } else {
      kokkos_instance.emplace();
    }
    at_end([be] {
      kokkos_instance.reset();
      Kokkos::finalize();
    });
    const auto allocates = [] {
      return Kokkos::View<char*>(Kokkos::view_alloc(space(), Kokkos::WithoutInitializing, "bytes"), 1 << 20).data() !=
             nullptr;
    };
    if (kokkos_is_on_gpu)
      bench::add("host calls", "allocate and free 1 MiB", "Kokkos", 0,
                 [=] { return workload{allocates, waiter(be), allocates}; });
  }
};

}  // namespace ki::bench
