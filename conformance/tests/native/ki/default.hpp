// Stands in for <ki/default.hpp> and a vendor's compiler, so that the tests of rules N build for the host.
#pragma once

#include <ki/ki.hpp>

#include "../faulty_gpu.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are the vendors'
#define __global__
#define __launch_bounds__(size) __attribute__((section("launch_bounds_" #size)))
// NOLINTEND(bugprone-reserved-identifier)
#define threadIdx faulty::gpu::running->id
#define blockIdx faulty::gpu::running->group
#define blockDim faulty::gpu::running->size
#define atomicAdd(address, value) ki::atomic_add(*(address), value)

namespace ki {
using default_backend = faulty::gpu::backend;
namespace cuda {
using code_object = gpu::code_object<faulty::gpu::runtime>;
}  // namespace cuda
}  // namespace ki
