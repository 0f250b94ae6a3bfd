// A fused graph in the terms of the user's description.

#ifndef OPWELD_COMPILER_DRIVER_PICTURE_NODES_H
#define OPWELD_COMPILER_DRIVER_PICTURE_NODES_H

#include "compiler/driver/Report.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld {

/// Whether reports name the op. Reshapes and broadcasts are too many to be worth it.
bool isShown(mlir::Operation *op);

/// The inputs, then the ops of each kernel, then the outputs and the updates.
std::vector<NodeReport> nodesOf(mlir::func::FuncOp graph);

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_PICTURE_NODES_H
