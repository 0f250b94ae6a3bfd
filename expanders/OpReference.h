// The op table as text for users.

#ifndef OPWELD_EXPANDERS_OPREFERENCE_H
#define OPWELD_EXPANDERS_OPREFERENCE_H

#include "expanders/OpRow.h"

namespace opweld::expanders {

/// A line for each op, with its summary.
std::string listOps(llvm::ArrayRef<OpRow> userOps = {});
/// The operands, attrs, types and formats of each row with this name. Empty if there is none.
std::string describeOp(llvm::StringRef name, llvm::ArrayRef<OpRow> userOps = {});
/// The same for all ops, in Markdown: the page docs/reference/ops.md.
std::string opReference(llvm::ArrayRef<OpRow> userOps = {});
/// Sorted, with aliases.
std::vector<std::string> expandableNames(llvm::ArrayRef<OpRow> userOps = {});

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPREFERENCE_H
