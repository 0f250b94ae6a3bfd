// Recognises what the body of an op does to an output that several iterations share.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_REDUCTIONS_H
#define OPWELD_COMPILER_IMPORT_LINALG_REDUCTIONS_H

#include "compiler/import/linalg/FunctionImporter.h"

namespace opweld::imports {

/// The values of a body that depend on earlier iterations.
using Carried = llvm::DenseSet<mlir::Value>;

/// Imports the ops of `body` that do not depend on `running`, and gives the values that do.
Carried importUncarried(FunctionImporter &importer, mlir::Block &body, Carried running);

/// A value that each iteration changes.
struct RunningValue {
  /// The body's argument, and what the body yields for it.
  mlir::Value current;
  mlir::Value next;
  Tensor initial;
};

/// Combines `initial` with the terms of the iterations, as a reduction, scan or scatter does.
using Fold = llvm::function_ref<Tensor(gk::ReduceKind kind, Tensor initial, Tensor terms)>;

/// The final value of `running`, if the body takes a sum, product, maximum or minimum.
std::optional<Tensor> importFold(FunctionImporter &importer, const RunningValue &running,
                                 const Carried &carried, Fold fold);
/// `initial` combined with `total`, unless it changes nothing.
Tensor withInitial(gk::ReduceKind kind, Tensor initial, Tensor total);

/// An output of a linalg op. Its tensors have an axis for each loop.
struct Accumulator : RunningValue {
  /// The loops that it is reduced over.
  Axes axes;
  /// The loops that a value of the body depends on by the op's maps, even if their extent is 1.
  std::function<Axes(mlir::Value)> axesOf;
};

/// The final value of `accumulator`, which is one of `all`.
Tensor importReduction(FunctionImporter &importer, const Accumulator &accumulator,
                       llvm::ArrayRef<Accumulator> all, const Carried &carried);
/// The same, if it is the position at which `best` found its final value.
std::optional<Tensor> importPosition(FunctionImporter &importer, const Accumulator &accumulator,
                                     const Accumulator &best, const Carried &carried);

constexpr int64_t kMaxUnrolledIterations = 128;
/// The same for any body, by a copy of it for each iteration, if their number is small and fixed.
std::optional<Tensor> importUnrolled(FunctionImporter &importer, const Accumulator &accumulator,
                                     llvm::ArrayRef<Accumulator> all, const Carried &carried);

/// Whether the body does nothing to `accumulator` but add floats to it.
bool isPlainSum(const Accumulator &accumulator);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_REDUCTIONS_H
