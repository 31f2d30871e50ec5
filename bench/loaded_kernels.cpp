// Compiled on its own into a code object, which the benchmarks load.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

extern "C" __global__ void increment(float* y) { y[threadIdx.x] += 1; }
