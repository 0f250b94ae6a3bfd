// The *versions* of a tensor: it, an update of it, an update of that, and so on. Versions that are
// updated in place have the same memory.

#ifndef OPWELD_IR_UPDATES_H
#define OPWELD_IR_UPDATES_H

#include "ir/Graph.h"

namespace opweld::gk {

/// The target, without reshapes, of the `gk.update` that gives `value`, whether or not that is in
/// a kernel. Null for any other value.
mlir::Value earlierVersion(mlir::Value value);
mlir::Value firstVersion(mlir::Value value);

/// The results of updates that lead from an argument to its new value, and so can be made in the
/// argument's own memory.
llvm::DenseSet<mlir::Value> versionsOfInputs(mlir::func::FuncOp graph);

/// Before fusion, what the checks need that can be made before any input is updated. Empty if the
/// graph updates none.
llvm::DenseSet<mlir::Value> neededByEarlyChecks(mlir::func::FuncOp graph);

} // namespace opweld::gk

#endif // OPWELD_IR_UPDATES_H
