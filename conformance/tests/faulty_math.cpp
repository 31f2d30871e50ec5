// The faulty backend's math library. The linker sends calls here, and only kernels get the faults.
#include <cmath>

#include "faults.hpp"

namespace {

using faulty::fault;

bool kernel_has(fault which) { return faulty::in_kernel && faulty::is(which); }

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the names are the linker's
extern "C" {

double __real_pow(double base, double exponent);
double __wrap_pow(double base, double exponent) {
  if (kernel_has(fault::double_math_in_float)) return std::pow(static_cast<float>(base), static_cast<float>(exponent));
  return __real_pow(base, exponent);
}

double __real_round(double value);
double __wrap_round(double value) {
  return kernel_has(fault::round_ties_to_even) ? std::rint(value) : __real_round(value);
}

double __real_fmin(double left, double right);
double __wrap_fmin(double left, double right) {
  if (kernel_has(fault::fmin_is_a_comparison)) return left < right ? left : right;
  return __real_fmin(left, right);
}

double __real_fma(double left, double right, double addend);
double __wrap_fma(double left, double right, double addend) {
  const volatile double rounded = left * right;
  return kernel_has(fault::fma_not_fused) ? rounded + addend : __real_fma(left, right, addend);
}

double __real_remainder(double value, double divisor);
double __wrap_remainder(double value, double divisor) {
  return kernel_has(fault::remainder_is_fmod) ? std::fmod(value, divisor) : __real_remainder(value, divisor);
}
}
// NOLINTEND(bugprone-reserved-identifier)
