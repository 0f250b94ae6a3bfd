// The run-time sizes that a builder's caller can refer to, by name and by number.

#ifndef OPWELD_COMPILER_BUILDER_SIZETABLE_H
#define OPWELD_COMPILER_BUILDER_SIZETABLE_H

#include "expanders/Symbols.h"

#include "llvm/ADT/StringMap.h"

#include <deque>

namespace opweld::imports {

/// A size's *id* is its value if that is fixed and not negative. The others count down from -2, as
/// -1 is an open size. A formula is named after its symbols, such as "batch * length".
class SizeTable {
public:
  explicit SizeTable(expanders::Symbols &symbols) : symbols(symbols) {}

  /// The id of the size of this name. If there is none yet, that is `size`, or else a new symbol.
  int64_t named(llvm::StringRef name, const std::optional<gk::Size> &size = std::nullopt);
  int64_t idOf(const gk::Size &size);
  std::optional<gk::Size> sizeOf(int64_t id) const;
  std::optional<gk::Size> sizeOf(llvm::StringRef name) const;
  /// Null unless `id` is one of those that count down.
  const char *nameOf(int64_t id) const;

private:
  static constexpr int64_t kFirstId = -2;

  expanders::Symbols &symbols;
  std::deque<std::pair<std::string, gk::Size>> sizes;
  llvm::StringMap<int64_t> ids;
  /// By the symbol's number.
  std::map<unsigned, std::string> symbolNames;
};

} // namespace opweld::imports

#endif // OPWELD_COMPILER_BUILDER_SIZETABLE_H
