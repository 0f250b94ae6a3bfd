// Parses MLIR text as other tools print it.

#ifndef OPWELD_COMPILER_IMPORT_MLIR_MLIRTEXT_H
#define OPWELD_COMPILER_IMPORT_MLIR_MLIRTEXT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace opweld::imports {

/// What MLIR's locations call a text without a name. That of the graph has none.
constexpr llvm::StringLiteral kGraphFile = "-";

/// Whether to read a text as MLIR and not as JSON. A right text of either kind is known whatever
/// its name. For a broken one, a name in `.mlir` or `.json` decides, or else what it resembles
/// more.
bool isMlir(llvm::StringRef bytes, llvm::StringRef name);

/// The verified module, or null after an error diagnostic. A dialect is loaded when the text first
/// names it.
///
/// An op is located at its line and column in `file`, whatever its `loc` says. Only a graph of `gk`
/// ops, whose `file` is `kGraphFile`, keeps its own locations, as they may be `gk::Origin`s.
mlir::OwningOpRef<mlir::ModuleOp> parseMlir(llvm::StringRef bytes, llvm::StringRef file,
                                            mlir::MLIRContext *context);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_MLIR_MLIRTEXT_H
