// A plain evaluator of primitives in float64, which shares no code with the kernels.

#ifndef OPWELD_COMPILER_REFERENCE_EVALUATOR_H
#define OPWELD_COMPILER_REFERENCE_EVALUATOR_H

#include "compiler/reference/Tensors.h"

namespace opweld::reference {

struct Difference {
  Extents coordinates;
  std::string found;
  std::string expected;
  /// Those of an elementwise op.
  llvm::SmallVector<std::string> operands;
};

/// Evaluates a computation on the operands that it had in a run, so that no error builds up, and
/// compares that with its result there. Of a very large op it takes an even sample.
std::optional<Difference> checkOp(mlir::Operation *op, const Tensors &tensors);

/// The first element of `found`, which is row-major, that has other bits than in `expected`.
std::optional<Difference> compareBits(const void *found, const Tensor &expected);

} // namespace opweld::reference

#endif // OPWELD_COMPILER_REFERENCE_EVALUATOR_H
