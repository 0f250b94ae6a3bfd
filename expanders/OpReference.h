// The op table as text for users.

#ifndef OPWELD_EXPANDERS_OPREFERENCE_H
#define OPWELD_EXPANDERS_OPREFERENCE_H

#include "expanders/OpRow.h"

namespace opweld::expanders {

/// A line for each op, with its summary.
std::string listOps(llvm::ArrayRef<OpRow> userOps);
/// The operands, attrs, types and formats of each row with this name. Empty if there is none.
std::string describeOp(llvm::StringRef name, llvm::ArrayRef<OpRow> userOps);
/// The same for all ops, in Markdown: the page docs/reference/ops.md.
std::string opReference(llvm::ArrayRef<OpRow> userOps);
/// The same as a JSON list, with an op on each line.
std::string opsAsJson(llvm::ArrayRef<OpRow> userOps, mlir::MLIRContext *context);
/// Sorted, with aliases, and with a space between them.
std::string expandableNames(llvm::ArrayRef<OpRow> userOps);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPREFERENCE_H
