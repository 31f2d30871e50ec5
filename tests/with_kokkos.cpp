// The same problems in Kokkos and in this library, which must agree. Any Kokkos that runs on the host will do.
#include <gtest/gtest.h>

#include <Kokkos_Core.hpp>
#include <ki/cpu.hpp>
#include <ki/ki.hpp>
#include <vector>

namespace {

using space = Kokkos::DefaultHostExecutionSpace;
template <class Data>
using array = Kokkos::View<Data, Kokkos::LayoutLeft, Kokkos::HostSpace>;
template <unsigned Rank>
using box = Kokkos::MDRangePolicy<space, Kokkos::Rank<Rank>, Kokkos::IndexType<long>>;

template <class Array>
auto elements(const Array& values) {
  return std::vector(values.data(), values.data() + values.size());
}

class with_kokkos : public testing::Test {
 protected:
  static void SetUpTestSuite() { Kokkos::initialize(); }
  static void TearDownTestSuite() { Kokkos::finalize(); }
  ki::cpu::backend be;
};

TEST_F(with_kokkos, ranges_with_offsets_agree) {
  const array<long***> theirs("theirs", 17, 13, 11);
  Kokkos::parallel_for(Kokkos::RangePolicy<space>(3, 14), [=](long i) { theirs(i, 0, 0) += i; });
  Kokkos::parallel_for(box<2>({2, 5}, {17, 12}), [=](long i, long j) { theirs(i, j, 1) += i * j; });
  Kokkos::parallel_for(box<3>({1, 2, 1}, {16, 7, 11}),
                       [=](long i, long j, long k) { theirs(i, j, k) += i + 20 * j + 400 * k; });

  auto ours = ki::zeros<long>(be, 17, 13, 11);
  const ki::view<long, 3> v = ours.view();
  ki::for_each(be, ki::interval{3, 14}, [=](long i) { v(i, 0, 0) += i; });
  ki::for_each(be, ki::range{ki::point{2, 5}, ki::point{17, 12}},
               [=](ki::point<2> at) { v(at[0], at[1], 1) += at[0] * at[1]; });
  ki::for_each(be, ki::range{ki::point{1, 2, 1}, ki::point{16, 7, 11}},
               [=](ki::point<3> at) { v[at] += at[0] + 20 * at[1] + 400 * at[2]; });
  EXPECT_EQ(ki::to_host(be, ours), elements(theirs));
}

TEST_F(with_kokkos, a_stencil_and_reductions_agree_on_a_shared_kokkos_view) {
  const array<double**> input("input", 101, 67);
  const array<double**> theirs("theirs", 101, 67);
  const ki::view<double, 2> shared = ki::wrap(input.data(), 101, 67);
  ki::for_each(be, shared.range(),
               [=](ki::point<2> at) { shared[at] = static_cast<double>((at[0] * 31 + at[1] * 17) % 23); });
  const auto stencil = [](const auto& a, long i, long j) {
    return a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1) - 3 * a(i, j);
  };

  double sum = 0;
  double largest = 0;
  const box<2> inner({1, 1}, {100, 66});
  Kokkos::parallel_for(inner, [=](long i, long j) { theirs(i, j) = stencil(input, i, j); });
  Kokkos::parallel_reduce(inner, [=](long i, long j, double& total) { total += theirs(i, j); }, sum);
  Kokkos::parallel_reduce(
      inner, [=](long i, long j, double& most) { most = std::max(most, theirs(i, j)); }, Kokkos::Max<double>(largest));

  auto ours = ki::zeros<double>(be, 101, 67);
  const auto value = [](ki::point<2> at, ki::view<double, 2> v) { return v[at]; };
  ki::for_each(
      be, ours.range().grow(-1),
      [=](ki::point<2> at, ki::view<double, 2> out) { out[at] = stencil(shared, at[0], at[1]); }, ours);
  EXPECT_EQ(ki::to_host(be, ours), elements(theirs));
  EXPECT_EQ(ki::reduce(be, ours.range(), 0.0, ki::plus{}, value, ours), sum);
  EXPECT_EQ(ki::reduce(be, ours.range(), 0.0, ki::maximum{}, value, ours), largest);
}

TEST_F(with_kokkos, team_scratch_and_scans_agree) {
  constexpr int teams = 7;
  constexpr int width = 48;
  using policy = Kokkos::TeamPolicy<space>;
  using scratch = Kokkos::View<long*, space::scratch_memory_space, Kokkos::MemoryUnmanaged>;
  const array<long*> theirs("theirs", teams * width);
  Kokkos::parallel_for(policy(teams, Kokkos::AUTO).set_scratch_size(0, Kokkos::PerTeam(scratch::shmem_size(width))),
                       [=](const policy::member_type& team) {
                         const scratch tile(team.team_scratch(0), width);
                         const int first = team.league_rank() * width;
                         Kokkos::parallel_for(Kokkos::TeamThreadRange(team, width),
                                              [&](int i) { tile(i) = first + i; });
                         team.team_barrier();
                         Kokkos::parallel_for(Kokkos::TeamThreadRange(team, width),
                                              [&](int i) { theirs(first + i) = tile(width - 1 - i); });
                       });
  auto ours = ki::zeros<long>(be, teams * width);
  ki::launch(
      be, {.num_groups = teams, .work_group_size = width},
      [](ki::item_t<ki::cpu::backend> item, ki::view<long> out, ki::view<long> tile) {
        tile[item.local_id().x] = item.global_id().x;
        item.barrier();
        out[item.global_id().x] = tile[width - 1 - item.local_id().x];
      },
      ours, ki::local_per_item<long>());
  EXPECT_EQ(ki::to_host(be, ours), elements(theirs));

  Kokkos::parallel_scan(Kokkos::RangePolicy<space>(0, teams * width), [=](long i, long& total, bool is_final) {
    total += theirs(i);
    if (is_final) theirs(i) = total;
  });
  ki::inclusive_scan(
      be, ours, ours.range(), 0L, ki::plus{}, [](ki::point<1> i, ki::view<long> v) { return v[i]; }, ours);
  EXPECT_EQ(ki::to_host(be, ours), elements(theirs));
}

}  // namespace
