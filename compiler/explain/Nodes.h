// A fused graph in the terms of the user's description.

#ifndef OPWELD_COMPILER_EXPLAIN_NODES_H
#define OPWELD_COMPILER_EXPLAIN_NODES_H

#include "compiler/explain/Report.h"
#include "compiler/explain/ShownOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld {

/// The inputs, then the ops of each kernel, then the outputs and the updates.
std::vector<NodeReport> nodesOf(mlir::func::FuncOp graph, const ShownOps &shown);

} // namespace opweld

#endif // OPWELD_COMPILER_EXPLAIN_NODES_H
