// Complex tensors. While a graph is built, one is a pair of real tensors. At the graph's boundary
// it is one real tensor with a last axis of 2.

#ifndef OPWELD_EXPANDERS_COMPLEX_H
#define OPWELD_EXPANDERS_COMPLEX_H

#include "expanders/Tensor.h"

namespace opweld::expanders {

/// From two real tensors of one type, which broadcast.
Tensor makeComplex(Tensor real, Tensor imaginary);
/// Of a real tensor, they are that tensor and zeros.
Tensor realPart(Tensor z);
Tensor imaginaryPart(Tensor z);

/// The parts of `z` side by side along a new last axis. A real tensor stays as it is.
Tensor interleave(Tensor z);
/// The inverse of `interleave`.
Tensor deinterleave(Tensor pairs);

/// `map` where an operand is complex. The others may be real, of the same precision.
Tensor mapComplex(gk::MapKind kind, llvm::ArrayRef<Tensor> operands);
/// `castTo` from or to a complex type. A real number is the real part, and a bool tests both parts.
Tensor castComplex(Tensor x, mlir::Type element);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_COMPLEX_H
