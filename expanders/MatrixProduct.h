// Functions on the last two axes of a tensor, as a matrix.

#ifndef OPWELD_EXPANDERS_MATRIXPRODUCT_H
#define OPWELD_EXPANDERS_MATRIXPRODUCT_H

#include "expanders/TensorBuilder.h"

namespace opweld::expanders {

/// `x` with its last two axes swapped.
Tensor transposed(Tensor x);

/// `matrix` stored as FRACTAL_NZ, with zeros in the rest of its last tiles.
Tensor padToTiles(Tensor matrix);

/// a [..., M, K] times b [..., K, N], whose batch axes broadcast, in at least float32. It is
/// computed in the order in which `format` stores it; for FRACTAL_NZ it must fill whole tiles.
Tensor matrixProduct(Tensor a, Tensor b, llvm::StringRef format);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_MATRIXPRODUCT_H
