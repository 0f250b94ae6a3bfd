// An op's expansion in the primitives of the JSON format.

#ifndef OPWELD_COMPILER_MINDSPORE_PRIMITIVEGRAPH_H
#define OPWELD_COMPILER_MINDSPORE_PRIMITIVEGRAPH_H

#include "compiler/import/json/Description.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld::mindspore {

/// Describes `graph`, the expansion of the single op `request`, as a fused graph of primitives. Its
/// inputs and outputs are those of the request, and its assignments come last. On failure it has
/// emitted one error diagnostic.
mlir::FailureOr<imports::Description> describeExpansion(const imports::Description &request,
                                                        mlir::func::FuncOp graph);

} // namespace opweld::mindspore

#endif // OPWELD_COMPILER_MINDSPORE_PRIMITIVEGRAPH_H
