// Parses and prints JSON as editors and Python write it.

#ifndef OPWELD_COMPILER_IMPORT_JSON_JSONTEXT_H
#define OPWELD_COMPILER_IMPORT_JSON_JSONTEXT_H

#include "mlir/IR/MLIRContext.h"

#include <nlohmann/json.hpp>

namespace opweld::imports {

using Json = nlohmann::json;

/// Also takes a UTF-8 or UTF-16 byte-order mark, and `NaN`, `Infinity` and `-Infinity` as numbers.
/// Text that is broken or past a limit gives an error diagnostic at its line and column. So does
/// an object that has one of `uniqueKeys` twice; of any other key, the last value counts.
mlir::FailureOr<Json> parseJson(llvm::StringRef text, mlir::MLIRContext *context,
                                llvm::ArrayRef<llvm::StringRef> uniqueKeys = {});

/// `value` on one line, as `parseJson` reads it back. Nesting takes no stack.
std::string printJson(const Json &value);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_JSON_JSONTEXT_H
