// Smooth functions as short series, which fit_series.py fits.

#ifndef OPWELD_EXPANDERS_OPS_CHEBYSHEV_H
#define OPWELD_EXPANDERS_OPS_CHEBYSHEV_H

#include "expanders/TensorBuilder.h"

#include <cmath>

namespace opweld::expanders {

/// Σ terms[k]·Tₖ(t), where t = offset − scale/(x + pole) maps the range of x to [−1, 1].
struct Series {
  double pole;
  double scale;
  double offset;
  llvm::ArrayRef<double> terms;
};

inline bool isFloat32(Tensor x) { return mlir::isa_and_nonnull<mlir::Float32Type>(x.element()); }

/// By Clenshaw's rule, with the terms that count in x's type.
inline Tensor sumSeries(const Series &series, Tensor x) {
  llvm::ArrayRef<double> terms = series.terms;
  while (isFloat32(x) && std::abs(terms.back()) < std::abs(terms.front()) * 0x1p-25)
    terms = terms.drop_back();
  Tensor t = series.offset - series.scale / (x + series.pole);
  Tensor twice = t + t;
  Tensor older = x.builder().scalar(terms.back(), x.element());
  Tensor newer = fma(twice, older, terms.drop_back().back());
  for (double term : llvm::reverse(terms.drop_front().drop_back(2)))
    older = std::exchange(newer, fma(twice, newer, term - older));
  return fma(t, newer, terms.front() - older);
}

/// Σ terms[k]·xᵏ by Horner's rule, for two terms or more.
inline Tensor polynomial(llvm::ArrayRef<double> terms, Tensor x) {
  Tensor total = terms.back();
  for (double term : llvm::reverse(terms.drop_back()))
    total = fma(total, x, term);
  return total;
}

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPS_CHEBYSHEV_H
