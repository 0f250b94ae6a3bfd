// Polynomials with one set of coefficients for each float type.

#ifndef OPWELD_CODEGEN_COMMON_MATH_SERIES_H
#define OPWELD_CODEGEN_COMMON_MATH_SERIES_H

#include "codegen/common/math/Lanes.h"

#include <span>

namespace opweld::codegen {

/// The constant term comes first.
struct Series {
  std::span<const double> f32;
  std::span<const double> f64;

  /// Evaluates by Horner's rule. A `scale` that is a power of two changes no rounding.
  Lanes operator()(Lanes x, double scale = 1) const {
    std::span<const double> coefficients = x.isDouble() ? f64 : f32;
    Lanes sum = x.constant(coefficients.back() * scale);
    for (size_t i = coefficients.size() - 1; i-- > 0;)
      sum = fma(sum, x, coefficients[i] * scale);
    return sum;
  }
};

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_SERIES_H
