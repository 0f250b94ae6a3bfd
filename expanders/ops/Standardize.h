// The step that layer norms and group norms share.

#ifndef OPWELD_EXPANDERS_OPS_STANDARDIZE_H
#define OPWELD_EXPANDERS_OPS_STANDARDIZE_H

#include "expanders/Tensor.h"

namespace opweld::expanders {

struct Standardized {
  Tensor unit;
  Tensor mean;
  Tensor variance;
};

/// x̂ = (x − μ)/√(v + ε). The variance comes from centred values, so a large mean does no harm.
inline Standardized standardize(Tensor x, llvm::ArrayRef<int64_t> axes, double epsilon) {
  Tensor mu = mean(x, axes);
  Tensor centred = x - mu;
  Tensor variance = mean(square(centred), axes);
  return {centred * rsqrt(variance + epsilon), mu, variance};
}

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPS_STANDARDIZE_H
