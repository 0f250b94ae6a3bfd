// Finds the wrong texts on which the parsers of MLIR 22 are known to crash instead of reporting.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_PARSERFAULTS_H
#define OPWELD_COMPILER_IMPORT_LINALG_PARSERFAULTS_H

#include "llvm/ADT/StringRef.h"

namespace opweld::imports {

/// What is wrong with the construct that starts at the word at `offset`. Empty if nothing is known.
llvm::StringRef parserFaultAt(llvm::StringRef text, size_t offset);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_PARSERFAULTS_H
