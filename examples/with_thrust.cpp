// Thrust and the library on the same memory and the same stream.
#include <thrust/execution_policy.h>
#include <thrust/reverse.h>

#include <cuda/std/mdspan>

#include "example_main.hpp"

namespace {

/// A sub-view has gaps, so it needs `layout_stride`; back as a view, it is indexed from 0.
bool survives_round_trip(ki::view<int, 2> whole) {
  using strided = cuda::std::mdspan<int, cuda::std::dextents<int, 2>, cuda::std::layout_stride>;
  const ki::view<int, 2> back = ki::wrap(ki::to_mdspan<strided>(whole.subview(whole.range().grow(-1))));
  return &back(2, 3) == &whole(3, 4) && back.extent(0) == whole.extent(0) - 2;
}

bool share_memory(const ki::cuda::backend& be) {
  constexpr int rows = 1009;
  constexpr int count = 7 * rows;
  auto values = ki::allocate<int>(be, rows, 7);
  using matrix = cuda::std::mdspan<int, cuda::std::dextents<int, 2>, cuda::std::layout_left>;
  ki::for_each(
      be, values.range(),
      KI_LAMBDA(ki::point<2> at, matrix m) { m(at[0], at[1]) = static_cast<int>(at[0] + rows * at[1]); },
      ki::to_mdspan<matrix>(values.view()));
  thrust::reverse(thrust::cuda::par_nosync.on(be.native()), values.data(), values.data() + count);
  return survives_round_trip(values.view()) &&
         ki::reduce(
             be, count, 0, ki::plus{},
             KI_LAMBDA(ki::point<1> i, const int* v) { return v[i] == count - 1 - i ? 1 : 0; }, values.data()) == count;
}

}  // namespace

int main() { return run_example(share_memory); }
