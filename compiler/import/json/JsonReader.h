// Reads MindSpore and AKG kernel descriptions.

#ifndef OPWELD_COMPILER_IMPORT_JSON_JSONREADER_H
#define OPWELD_COMPILER_IMPORT_JSON_JSONREADER_H

#include "compiler/import/json/Description.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace opweld {

/// Turns a description in the fused-graph or single-op form into a module with one graph (see
/// `Graph.h`). On failure it returns null after one error diagnostic, located at a `gk::Origin`,
/// a line and column, or nowhere. The `gk` and `func` dialects must be loaded.
mlir::OwningOpRef<mlir::ModuleOp> readJson(llvm::StringRef text, mlir::MLIRContext *context,
                                           llvm::ArrayRef<expanders::OpRow> userOps = {});

/// The second half of `readJson`.
mlir::OwningOpRef<mlir::ModuleOp> importDescription(const imports::Description &description,
                                                    mlir::MLIRContext *context);

} // namespace opweld

#endif // OPWELD_COMPILER_IMPORT_JSON_JSONREADER_H
