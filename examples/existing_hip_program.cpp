// A HIP program that keeps its stream, its memory and its kernel, and takes up the library bit by bit.
#include <hip/hip_runtime.h>

#include <stdexcept>
#include <vector>

#include "example_main.hpp"

namespace {

__global__ void scale(float* values, float factor, int count) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) values[i] *= factor;
}

void check(hipError_t status) {
  if (status != hipSuccess) throw std::runtime_error(hipGetErrorString(status));
}

bool program(const ki::hip::backend& /*unused*/) {
  constexpr int count = 100'003;
  const std::vector<float> ones(count, 1);
  hipStream_t stream = nullptr;
  void* memory = nullptr;
  check(hipStreamCreate(&stream));
  check(hipMalloc(&memory, count * sizeof(float)));
  auto* values = static_cast<float*>(memory);
  check(hipMemcpyAsync(values, ones.data(), count * sizeof(float), hipMemcpyHostToDevice, stream));
  scale<<<(count + 255) / 256, 256, 0, stream>>>(values, 2, count);

  const auto be = ki::hip::backend::borrow(stream);
  const ki::view<float> view = ki::wrap(values, count);
  ki::launch(be, {.ndrange = count}, scale, view, 3.F, count);  // The same kernel, sized by occupancy.
  ki::for_each(be, count, KI_LAMBDA(ki::point<1> i, ki::view<float> v) { v[i] += 1; }, view);
  const double sum = ki::reduce(be, count, 0.0, ki::plus{}, KI_LAMBDA(ki::point<1> i) { return view[i]; });

  check(hipFree(memory));
  check(hipStreamDestroy(stream));
  return sum == 7.0 * count;
}

}  // namespace

int main() { return run_example(program); }
