// Recognises what the body of a linalg op does to an output that several iterations share.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_REDUCTIONS_H
#define OPWELD_COMPILER_IMPORT_LINALG_REDUCTIONS_H

#include "compiler/import/linalg/FunctionImporter.h"

namespace opweld::imports {

/// An output of a linalg op. Its tensors have an axis for each loop.
struct Accumulator {
  /// The body's argument, and what the body yields for it.
  mlir::Value current;
  mlir::Value next;
  Tensor initial;
  /// The loops that it is reduced over.
  Axes axes;
};

/// The final value of `accumulator`, which is one of `all`. `carried` has the values of the body
/// that depend on earlier iterations; the others have been imported.
Tensor importReduction(FunctionImporter &importer, const Accumulator &accumulator,
                       llvm::ArrayRef<Accumulator> all, const llvm::DenseSet<mlir::Value> &carried);

/// Whether a sum of a·b over the axes from `kept` on is best a `gk.dot`. Tiles pay where each
/// factor is used again along an axis of the other, as in a matrix product.
bool paysToTile(Tensor a, Tensor b, int64_t kept);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_REDUCTIONS_H
