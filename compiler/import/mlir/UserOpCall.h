// The expander of every op that a user defines.

#ifndef OPWELD_COMPILER_IMPORT_MLIR_USEROPCALL_H
#define OPWELD_COMPILER_IMPORT_MLIR_USEROPCALL_H

#include "expanders/OpCall.h"

namespace opweld::imports {

/// Fits the inputs and attrs of `op` to the arguments of `function`, and inlines that. `row` is the
/// op's own, and `userOps` are those that it may call.
expanders::Results callUserOp(expanders::OpCall &op, const expanders::OpRow &row,
                              mlir::func::FuncOp function,
                              llvm::ArrayRef<expanders::OpRow> userOps);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_MLIR_USEROPCALL_H
