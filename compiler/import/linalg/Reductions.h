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
  /// The loops that a value of the body depends on by the op's maps, even if their extent is 1.
  std::function<Axes(mlir::Value)> axesOf;
};

/// The final value of `accumulator`, which is one of `all`. `carried` has the values of the body
/// that depend on earlier iterations; the others have been imported.
Tensor importReduction(FunctionImporter &importer, const Accumulator &accumulator,
                       llvm::ArrayRef<Accumulator> all, const llvm::DenseSet<mlir::Value> &carried);

/// Whether the body does nothing to `accumulator` but add floats to it.
bool isPlainSum(const Accumulator &accumulator);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_REDUCTIONS_H
