// Tells a misspelt name from one that means something to another program.

#ifndef OPWELD_EXPANDERS_SPELLING_H
#define OPWELD_EXPANDERS_SPELLING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace opweld::expanders {

/// How far `written` is from `name`, if it is near enough to be meant for it. Letter case and
/// separators count for nothing, so `keepDims` is 0 from `keep_dims`. A wrong, missing, extra or
/// swapped letter counts 1, as do an abbreviation (`eps`) and a synonym (`dim` for `axis`).
std::optional<unsigned> spellingDistance(llvm::StringRef written, llvm::StringRef name);
/// The first of the nearest `names`, if it is at most 1 from `written`.
std::optional<llvm::StringRef> nameMeantBy(llvm::StringRef written,
                                           llvm::ArrayRef<llvm::StringRef> names);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_SPELLING_H
