// The library's ways of doing each kind of case.
#pragma once

#include <cstdint>
#include <ki/bench/cases.hpp>
#include <memory>

namespace ki::bench {

/// KernelInterface.jl's rule: the largest group that occupancy allows, filling x first.
inline index3 julia_group(const index3& ndrange, std::int64_t budget, const device_limits& device) {
  index3 size;
  for (int axis = 0; axis < 3; ++axis) {
    size[axis] = detail::least(detail::least(ndrange[axis], budget), device.max_work_group_extent[axis]);
    budget /= size[axis];
  }
  return size;
}

template <class K, class B, int Rank, class... Args>
void launch_each(const B& be, const range<Rank>& box, const launch_size& group, Args&&... arguments) {
  launch(be, {.ndrange = extents_of(box), .work_group_size = group}, one_point_each<K, Rank>{box.lower()},
         arguments...);
}

/// A peer is a class like this one, with an `add` for the cases that it takes part in.
struct our_ways {
  template <class B, class K, class T, int Rank>
  static void add(const map_case<B, K, T, Rank>& c) {
    c.add("ki for_each", [](auto& d) { for_each(d.be, d.box, K{}, d.c, d.a, d.b); });
    if constexpr (Rank <= 3) {
      c.add("ki launch", [](auto& d) { launch_each<K>(d.be, d.box, {}, d.c, d.a, d.b); });
      if (limits(c.be).lockstep_width > 1) {
        const view<T, Rank> none;
        const std::int64_t largest = limits(c.be, one_point_each<K, Rank>{}, none, none, none).max_work_group_size;
        c.add("Julia's rule", [group = julia_group(extents_of(c.points()), largest, limits(c.be))](auto& d) {
          launch_each<K>(d.be, d.box, group, d.c, d.a, d.b);
        });
      }
    }
    c.add_copy();
  }

  template <class B, class T>
  static void add(const dot_case<B, T>& c) {
    c.add("ki reduce", [](auto& d) { return reduce(d.be, d.a.size(), T{0}, plus{}, product{}, d.a, d.b); });
  }

  template <class B>
  static void add(const scan_case<B>& c) {
    c.add("ki scan", [](auto& d) { exclusive_scan(d.be, d.out, d.in.size(), 0, plus{}, element{}, d.in); });
  }

  template <class B, int Rank, int Bytes>
  static void add(const chain_case<B, Rank, Bytes>& c) {
    using chain = chain_case<B, Rank, Bytes>;
    using step = typename chain::step;
    using array = view<float, Rank>;
    c.add_eager("ki launch",
                [](const B& be, array y, const step& size) { launch_each<chain_link>(be, y.range(), {}, y, size); });
    c.add_eager("ki for_each",
                [](const B& be, array y, const step& size) { for_each(be, y.range(), chain_link{}, y, size); });
    c.add("ki repeat", [](const B& be, array y, const step& size) {
      return [=] { repeat(be, chain::links, stage(y.range(), chain_link{}, y, size)); };
    });
    for (const bool updates : {false, true}) {
      c.add(updates ? "ki update" : "ki replay", [updates](const B& be, array y, const step& size) {
        const auto links_of = [=](float amount) {
          return [=] {
            for (int i = 0; i < chain::links_in_a_graph; ++i) for_each(be, y.range(), chain_link{}, y, step{{amount}});
          };
        };
        return [=, recorded = std::make_shared<graph<B>>(be, links_of(size.values[0]))] {
          for (int i = 0; i < chain::links / chain::links_in_a_graph; ++i) {
            if (updates) recorded->update(links_of(size.values[0] * (i % 2 == 0 ? 0.5F : 1.5F)));
            recorded->replay();
          }
        };
      });
    }
  }

  template <class B>
  static void add(const overhead_case<B>& c) {
    c.add("ki launch",
          [](const B& be, view<float> y) { launch_each<chain_link>(be, y.range(), {}, y, step_size<16>{{1}}); });
  }
};

}  // namespace ki::bench
