// Splits off what is the same at every call.

#ifndef OPWELD_PASSES_PREPARE_PREPARE_H
#define OPWELD_PASSES_PREPARE_PREPARE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld {

/// Gives the graph's *preparation*, or null if it needs none. That takes the graph's parameters,
/// and its results become further arguments of the graph, marked `gk.prepared`.
mlir::OwningOpRef<mlir::func::FuncOp> splitOffPreparation(mlir::func::FuncOp graph);

} // namespace opweld

#endif // OPWELD_PASSES_PREPARE_PREPARE_H
