// Rules N of the specification: kernels that users already have.
#include <array>
#include <filesystem>
#include <numeric>
#include <vector>

#include "device_test.hpp"

namespace {

class native_kernels : public device_test {};

__global__ void count_visits(int* counts, int nx, int ny, int nz) {
  const auto x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const auto y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  const auto z = static_cast<int>(blockIdx.z * blockDim.z + threadIdx.z);
  if (x < nx && y < ny && z < nz) atomicAdd(counts + (z * ny + y) * nx + x, 1);
}

__global__ void __launch_bounds__(256) bounded(ki::view<int> sizes) { sizes[0] = static_cast<int>(blockDim.x); }

TEST_F(native_kernels, N1_a_global_function_launches_through_the_same_options) {
  auto counts = ki::zeros<int>(be(), 101, 37, 11);
  ki::launch(be(), {.ndrange = std::array{101, 37, 11}}, count_visits, counts, 101, 37, std::size_t{11});
  ki::launch(be(), {.ndrange = {101, 37}, .work_group_size = {7, 5}}, ki::named("visits", &count_visits), counts.data(),
             101, 37, 1);
  const auto first = [&](int count) {
    return [&, count] { ki::launch(be(), {.ndrange = count}, count_visits, counts, count, 1, 1); };
  };
  auto graph = ki::capture(be(), first(50));
  graph.update(first(101));
  graph.replay();
  graph.replay();
  const std::vector<int> found = ki::to_host(be(), counts);
  for (int i = 0; i < counts.size(); ++i) ASSERT_EQ(found[i], i < 101 ? 4 : i < 101 * 37 ? 2 : 1) << i;
}

TEST_F(native_kernels, N2_launch_bounds_and_limits_are_kept) {
  auto sizes = ki::zeros<int>(be(), 1);
  const ki::geometry chosen = ki::launch(be(), {.ndrange = 1 << 20}, bounded, sizes, ki::local<char>(40'000));
  EXPECT_LE(chosen.work_group_size.x, 256);
  EXPECT_EQ(ki::to_host(be(), sizes)[0], chosen.work_group_size.x);
  EXPECT_TRUE(throws<ki::invalid_launch>("256", [&] { ki::launch(be(), {.work_group_size = 1024}, bounded, sizes); }));
  EXPECT_TRUE(throws<ki::invalid_launch>("cannot be split",
                                         [&] { ki::launch(be(), {.num_groups = {1, 65'536}}, bounded, sizes); }));
  EXPECT_TRUE(throws<ki::invalid_launch>(
      "does not fit", [&] { ki::launch(be(), {}, count_visits, sizes, std::int64_t{1} << 32, 1, 1); }));
}

#if defined(KI_DEFAULT_HIP) || !defined(CUDART_VERSION) || CUDART_VERSION >= 12080
#ifdef KI_DEFAULT_HIP
using ki::hip::code_object;
#else
using ki::cuda::code_object;
#endif

#ifdef __HIP__
constexpr std::array code_objects{"loaded.hsaco"};
#else
constexpr std::array code_objects{"loaded.cubin", "loaded.ptx"};
#endif

/// Code objects are built beside the test program.
std::string beside_program(const std::string& file) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / file;
}

TEST_F(native_kernels, N3_a_kernel_loads_by_its_symbol) {
  for (const char* file : code_objects) {
    SCOPED_TRACE(file);
    const auto reverse = code_object(be(), beside_program(file)).kernel<int*, int>("reverse_in_groups");
    std::vector<int> ascending(1 << 20);
    std::iota(ascending.begin(), ascending.end(), 0);
    auto values = ki::to_device(be(), ascending);
    const auto size =
        ki::launch(be(), {.ndrange = 1 << 20}, reverse, values, 1 << 20, ki::local_per_item<int>()).work_group_size.x;
    EXPECT_EQ(ki::to_host(be(), values)[size], 2 * size - 1);
    auto graph = ki::capture(be(), [&] { ki::launch(be(), {}, reverse, values, 0, ki::local<int>(1)); });
    graph.update([&] {
      ki::launch(be(), {.ndrange = 1 << 20, .work_group_size = size}, reverse, values, 1 << 20,
                 ki::local<char>(60'000));
    });
    graph.replay();
    EXPECT_EQ(ki::to_host(be(), values)[size], size);
  }
}

TEST_F(native_kernels, N4_a_failed_load_says_why) {
  const auto load = [&](const char* file, const char* symbol) {
    code_object(be(), beside_program(file)).kernel<int*, int>(symbol);
  };
  EXPECT_TRUE(throws<ki::backend_error>("No such file", [&] { load("absent", "reverse_in_groups"); }));
  EXPECT_TRUE(throws<ki::backend_error>("no kernel with the symbol absent", [&] { load(code_objects[0], "absent"); }));
  EXPECT_TRUE(throws<ki::backend_error>("architecture", [&] { load("foreign.bin", "reverse_in_groups"); }));
  EXPECT_EQ(ki::to_host(be(), ki::ones<int>(be(), 1))[0], 1);
}
#endif

}  // namespace
