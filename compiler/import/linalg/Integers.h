// MLIR's integers have no sign, and each op says how it reads them. Those of `gk` have one.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_INTEGERS_H
#define OPWELD_COMPILER_IMPORT_LINALG_INTEGERS_H

#include "expanders/ElementTypes.h"
#include "expanders/TensorBuilder.h"

namespace opweld::imports {

using expanders::Tensor;
using expanders::TensorBuilder;

mlir::Type integerType(TensorBuilder &builder, unsigned bits, bool isUnsigned);

/// The bits of `x` as a signed or an unsigned integer. An i1 gets eight, so that it has arithmetic.
Tensor withSign(Tensor x, bool isUnsigned);

/// `x` cast to `element`. An i1 is the lowest bit of an integer, not the test for zero.
Tensor wrapTo(Tensor x, mlir::Type element);

Tensor ceilingQuotient(Tensor a, Tensor b);

/// These keep the type of `x`, which may be i1.
Tensor countOnes(Tensor x);
Tensor countLeadingZeros(Tensor x);
Tensor countTrailingZeros(Tensor x);

/// The upper half of the product of two integers, in a type of their sign.
Tensor highProduct(Tensor a, Tensor b);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_INTEGERS_H
