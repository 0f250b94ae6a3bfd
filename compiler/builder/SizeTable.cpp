#include "compiler/builder/SizeTable.h"

#include "runtime/SymbolText.h"

namespace opweld::imports {

using gk::Size;

int64_t SizeTable::named(llvm::StringRef name, const std::optional<Size> &size) {
  auto [entry, isNew] = ids.try_emplace(name, kFirstId - std::ssize(sizes));
  if (isNew) {
    sizes.emplace_back(name, size ? symbols.resolve(*size) : symbols.fresh());
    if (std::optional<unsigned> number = sizes.back().second.asSymbol())
      symbolNames.try_emplace(*number, name);
  }
  return entry->second;
}

int64_t SizeTable::idOf(const Size &size) {
  Size resolved = symbols.resolve(size);
  if (resolved.isConstant() && resolved.constant() >= 0)
    return resolved.constant();
  std::string name = replaceSymbols(resolved.str(), [&](unsigned number) {
    return symbolNames.try_emplace(number, "?" + std::to_string(number)).first->second;
  });
  // A caller may have given a symbol a name that reads like this formula.
  while (sizeOf(name).value_or(resolved) != resolved)
    name += '\'';
  return named(name, resolved);
}

std::optional<Size> SizeTable::sizeOf(int64_t id) const {
  if (id >= 0)
    return id;
  return nameOf(id) ? std::optional(symbols.resolve(sizes[kFirstId - id].second)) : std::nullopt;
}

std::optional<Size> SizeTable::sizeOf(llvm::StringRef name) const {
  return sizeOf(ids.contains(name) ? ids.at(name) : -1);
}

const char *SizeTable::nameOf(int64_t id) const {
  bool isKnown = id <= kFirstId && id > kFirstId - std::ssize(sizes);
  return isKnown ? sizes[kFirstId - id].first.c_str() : nullptr;
}

} // namespace opweld::imports
