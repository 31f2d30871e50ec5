// The kinds of case. Each sets up its data, checks the result, and takes ways of computing it.
#pragma once

#include <cmath>
#include <cstdint>
#include <ki/bench/kernels.hpp>
#include <ki/bench/timing.hpp>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace ki::bench {

template <int Rank>
std::string shape_name(const range<Rank>& box) {
  std::string name = std::to_string(box.extent(0));
  for (int axis = 1; axis < Rank; ++axis) name.append("x").append(std::to_string(box.extent(axis)));
  return name;
}

template <class T>
inline constexpr const char* type_name = std::same_as<T, float>    ? "float"
                                         : std::same_as<T, double> ? "double"
                                         : sizeof(T) == 1          ? "byte"
                                                                   : "int";

template <class B>
std::function<void()> waiter(const B& be) {
  return [be] { synchronize(be); };
}

/// The reference: eight points a work-item, each found by plain division.
template <class K, int Rank>
struct reference_kernel {
  template <WorkItem Item, class A>
  KI_FUNCTION void operator()(const Item& item, range<Rank> box, A c, A a, A b) const {
    const std::int64_t end = detail::least(box.size(), (item.global_id().x + 1) * 8);
    for (std::int64_t next = item.global_id().x * 8; next < end; ++next) {
      point<Rank> at = box.lower();
      std::int64_t rest = next;
      for (int axis = 0; axis < Rank; rest /= box.extent(axis), ++axis) at[axis] += rest % box.extent(axis);
      K{}(at, c, a, b);
    }
  }
};

/// c = K(a, b) at each point.
template <class B, class K, class T, int Rank>
struct map_case {
  using kernel = K;
  static constexpr int rank = Rank;
  struct data {
    B be;
    range<Rank> box;
    buffer<T, Rank> c, a, b;
    plain_body<K, T, Rank> body() { return {plain_array(c.view()), plain_array(a.view()), plain_array(b.view())}; }
  };

  B be;
  std::string group;
  range<Rank> whole;

  range<Rank> points() const {
    if constexpr (requires { K::halo; }) {
      return whole.grow(-K::halo);
    } else {
      return whole;
    }
  }
  std::string name() const { return std::string(K::label) + " " + type_name<T> + " " + shape_name(whole); }
  double bytes() const { return static_cast<double>(points().size()) * sizeof(T) * K::arrays; }

  void add(const std::string& way, const std::function<void(data&)>& run) const {
    bench::add(group, name(), way, bytes(), [*this, run] {
      const auto d = std::make_shared<data>(
          data{be, points(), input<T>(be, whole, 1), input<T>(be, whole, 2), input<T>(be, whole, 3)});
      return workload{[d, run] { run(*d); }, waiter(be), [d] { return is_right(*d); }};
    });
  }

  /// As many bytes moved by a plain copy, which is the limit.
  void add_copy() const {
    bench::add(group, name(), "copy", bytes(), [be = be, count = static_cast<std::int64_t>(bytes()) / 8] {
      const auto to = std::make_shared<buffer<float>>(input<float>(be, range{count}, 1));
      const auto from = std::make_shared<buffer<float>>(input<float>(be, range{count}, 2));
      return workload{[=] { ki::copy(be, *to, *from); }, waiter(be), [=] { return same_values(be, *to, *from); }};
    });
  }

 private:
  static bool is_right(data& d) {
    auto wanted = input<T>(d.be, d.c.range(), 1);
    launch(d.be, {.ndrange = (d.box.size() + 7) / 8}, reference_kernel<K, Rank>{}, d.box, wanted, d.a, d.b);
    return same_values(d.be, d.c, wanted);
  }
};

/// The sum of a[i] * b[i], as a value on the host.
template <class B, class T>
struct dot_case {
  using value_type = T;
  struct data {
    B be;
    buffer<T> a, b;
    T result = 0;
  };

  B be;
  std::string group;
  std::int64_t count;

  void add(const std::string& way, const std::function<T(data&)>& run) const {
    bench::add(group, std::string("dot ") + type_name<T> + " " + std::to_string(count), way,
               2.0 * sizeof(T) * static_cast<double>(count), [*this, run] {
                 const auto d =
                     std::make_shared<data>(data{be, input<T>(be, range{count}, 1), input<T>(be, range{count}, 2)});
                 return workload{[d, run] { d->result = run(*d); }, waiter(be),
                                 [d] {
                                   const double wanted = reduce(d->be, d->a.size(), 0.0, plus{}, product{}, d->a, d->b);
                                   // A peer that adds floats one after another loses this much.
                                   return std::abs(d->result - wanted) <= (d->a.size() > 1 << 20 ? 0.1 : 1e-5) * wanted;
                                 }};
               });
  }
};

struct breaks_prefix {
  KI_INLINE int operator()(point<1> i, view<const int> out, view<const int> in) const {
    return out[i] == (i == 0 ? 0 : out[i - 1] + in[i - 1]) ? 0 : 1;
  }
};

/// Exclusive prefix sums of integers.
template <class B>
struct scan_case {
  struct data {
    B be;
    buffer<int> out, in;
  };

  B be;
  std::int64_t count;

  void add(const std::string& way, const std::function<void(data&)>& run) const {
    bench::add("scan", std::to_string(count), way, 8.0 * static_cast<double>(count), [*this, run] {
      const auto d = std::make_shared<data>(data{be, full<int>(be, -1, count), input<int>(be, range{count}, 1)});
      return workload{[d, run] { run(*d); }, waiter(be),
                      [d] { return reduce(d->be, d->in.size(), 0, plus{}, breaks_prefix{}, d->out, d->in) == 0; }};
    });
  }
};

/// Dependent launches of `chain_link`, timed for each launch.
template <class B, int Rank, int Bytes>
struct chain_case {
  static constexpr int rank = Rank;
  static constexpr int links = 1000;
  static constexpr int links_in_a_graph = 100;
  using step = step_size<Bytes>;
  /// Sets up what it needs, and returns what queues all the links.
  using way = std::function<std::function<void()>(const B&, view<float, Rank>, const step&)>;

  B be;
  std::string group;
  std::string name;
  range<Rank> box;

  void add(const std::string& label, const way& prepare) const {
    bench::add(group, name, label, 0, [*this, prepare] {
      const auto y = std::make_shared<buffer<float, Rank>>(zeros<float>(be, box));
      return workload{prepare(be, y->view(), step{{1}}), waiter(be),
                      [be = be, y] { return same_values(be, *y, full<float>(be, links, y->range())); }, links};
    });
  }

  /// For a way that queues one link at a time.
  template <class Link>
  void add_eager(const std::string& label, Link link) const {
    add(label, [link](const B& on, view<float, Rank> y, const step& size) {
      return [=] {
        for (int i = 0; i < links; ++i) link(on, y, size);
      };
    });
  }
};

/// One small launch, whose cost is all overhead: queued alone, with a wait, and from eight threads.
template <class B>
struct overhead_case {
  B be;

  void add(const std::string& way, std::function<void(const B&, view<float>)> link) const {
    const auto with_data = [&](const char* name, int operations, bool times_the_wait, int threads, const auto& run) {
      bench::add("overhead", name, way, 0, [=, be = be] {
        const auto y = std::make_shared<buffer<float>>(zeros<float>(be, count * threads));
        const auto is_right = [=] {
          return same_values(be, *y, full<float>(be, static_cast<float>(operations) / threads, y->range()));
        };
        return workload{[=] { run(be, y->view()); }, waiter(be), is_right, operations, times_the_wait};
      });
    };
    with_data("enqueue alone", 1, false, 1, link);
    with_data("launch and wait", 1, true, 1, [link](const B& on, view<float> y) {
      link(on, y);
      synchronize(on);
    });
    with_data("eight host threads", 8 * launches_a_thread, true, 8, [link](const B& on, view<float> y) {
      std::vector<std::jthread> threads;
      threads.reserve(8);
      for (int thread = 0; thread < 8; ++thread) {
        threads.emplace_back([&, own = wrap(y.data() + count * thread, count)] {
          for (int i = 0; i < launches_a_thread; ++i) link(on, own);
        });
      }
    });
  }

 private:
  static constexpr std::int64_t count = 256;
  static constexpr int launches_a_thread = 500;
};

}  // namespace ki::bench
