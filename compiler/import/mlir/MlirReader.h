// Reads a graph from MLIR: `gk`, linalg on tensors or TOSA.

#ifndef OPWELD_COMPILER_IMPORT_MLIR_MLIRREADER_H
#define OPWELD_COMPILER_IMPORT_MLIR_MLIRREADER_H

#include "expanders/OpRow.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace opweld {

/// Turns MLIR text into a module with one graph (see `Graph.h`), in which `userOps` are expanded.
/// On failure it returns null after an error diagnostic. The `gk` and `func` dialects must be
/// loaded.
mlir::OwningOpRef<mlir::ModuleOp> readMlir(llvm::StringRef text, mlir::MLIRContext *context,
                                           llvm::ArrayRef<expanders::OpRow> userOps = {});

/// The second half of `readMlir`, in place.
mlir::LogicalResult importModule(mlir::ModuleOp module,
                                 llvm::ArrayRef<expanders::OpRow> userOps = {});

} // namespace opweld

#endif // OPWELD_COMPILER_IMPORT_MLIR_MLIRREADER_H
