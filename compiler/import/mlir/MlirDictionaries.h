// MLIR's parser drops some entries of an op's attribute dictionary, so only the text has them.

#ifndef OPWELD_COMPILER_IMPORT_MLIR_MLIRDICTIONARIES_H
#define OPWELD_COMPILER_IMPORT_MLIR_MLIRDICTIONARIES_H

#include "mlir/IR/MLIRContext.h"

namespace opweld::imports {

/// Refuses a misspelt key in the `<{...}>` of an op in generic form, and a value of the wrong kind
/// in the `{...}` of one in custom form. Either would give way to a default. `text` has been parsed
/// in `context`.
mlir::LogicalResult checkDictionaries(llvm::StringRef text, llvm::StringRef file,
                                      mlir::MLIRContext *context);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_MLIR_MLIRDICTIONARIES_H
