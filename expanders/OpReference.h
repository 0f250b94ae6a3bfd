// The op table as text for users.

#ifndef OPWELD_EXPANDERS_OPREFERENCE_H
#define OPWELD_EXPANDERS_OPREFERENCE_H

#include "expanders/OpRow.h"

namespace opweld::expanders {

/// A line for each op, with its summary.
std::string listOps();
/// The operands, attrs, types and formats of each row with this name. Empty if there is none.
std::string describeOp(llvm::StringRef name);
/// The same for all ops, in Markdown: the page docs/ops.md.
std::string opReference();
/// Sorted, with aliases.
std::vector<std::string> expandableNames();

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPREFERENCE_H
