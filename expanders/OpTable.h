// The table of all ops.

#ifndef OPWELD_EXPANDERS_OPTABLE_H
#define OPWELD_EXPANDERS_OPTABLE_H

#include "expanders/OpRow.h"

namespace opweld::expanders {

llvm::ArrayRef<OpRow> allOps();

/// The op with this name or alias among the table and `userOps`, or null. `preferred` decides for
/// a name that has both kinds.
const OpRow *findOp(llvm::StringRef name, OpKind preferred, llvm::ArrayRef<OpRow> userOps = {});

/// Why there is no op of this name, worded for the user.
std::string whyUnsupported(llvm::StringRef name, llvm::ArrayRef<OpRow> userOps = {});

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPTABLE_H
