// Finds the wrong texts on which the parsers of MLIR 22 are known to crash instead of reporting.

#ifndef OPWELD_COMPILER_FORMATS_UPSTREAM_PARSERFAULTS_H
#define OPWELD_COMPILER_FORMATS_UPSTREAM_PARSERFAULTS_H

#include "llvm/ADT/StringRef.h"

namespace opweld::formats {

/// What is wrong with the construct that starts at the word at `offset`. Empty if nothing is known.
llvm::StringRef parserFaultAt(llvm::StringRef text, size_t offset);

} // namespace opweld::formats

#endif // OPWELD_COMPILER_FORMATS_UPSTREAM_PARSERFAULTS_H
