// Relocatable device code: a bound on a kernel's registers must not keep it from linking.
#include "device_test.hpp"

KI_FUNCTION unsigned stir_elsewhere(unsigned seed, int rounds);

namespace {

struct stir_each {
  KI_FUNCTION void operator()(ki::point<1> i, ki::view<unsigned> values, int rounds) const {
    values[i] = stir_elsewhere(values[i], rounds);
  }
};

TEST_F(device_test, a_range_kernel_calls_a_large_function_of_another_file) {
  auto values = ki::full<unsigned>(be(), 5, 1 << 22);
  ki::for_each(be(), values.size(), stir_each{}, values, 3);
  EXPECT_EQ(ki::to_host(be(), values), std::vector<unsigned>(values.size(), stir_elsewhere(5, 3)));
}

}  // namespace
