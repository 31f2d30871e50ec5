// Compiled on its own into code objects, which native_kernel_tests.cpp loads.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

extern "C" __global__ void reverse_in_groups(int* values, int count) {
  extern __shared__ int tile[];
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  tile[threadIdx.x] = i < count ? values[i] : -1;
  __syncthreads();
  if (i < count) values[i] = tile[blockDim.x - 1 - threadIdx.x];
}
