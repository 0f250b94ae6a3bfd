// MLIR's parser and printer have no limits of their own, so a text is measured before it is parsed.

#ifndef OPWELD_COMPILER_IMPORT_MLIR_MLIRLIMITS_H
#define OPWELD_COMPILER_IMPORT_MLIR_MLIRLIMITS_H

#include "llvm/ADT/StringMap.h"

#include <string>

namespace opweld::imports {

class MlirLimits {
public:
  explicit MlirLimits(llvm::StringRef text) : text(text) {}

  /// Takes each character that is outside strings and comments, in order. False once a limit is
  /// passed, which `excess` then names.
  bool admit(size_t at);
  const std::string &excess() const { return message; }

private:
  /// What an alias comes to when it is written out.
  struct Alias {
    size_t depth = 0;
    size_t length = 0;
    /// The part of `length` that other aliases bring.
    size_t borrowed = 0;
  };

  void followBrackets(size_t at);
  void followAliases(size_t at);
  void followOperators(size_t at);
  void followValues(size_t at);
  void reach(size_t depth);
  void limit(uint64_t found, uint64_t most, const char *format);

  llvm::StringRef text;
  std::string openBrackets;
  llvm::StringMap<Alias> aliases;
  /// The alias whose definition is being read.
  Alias *defined = nullptr;
  size_t digits = 0;
  size_t operators = 0;
  size_t ops = 0;
  std::string message;
};

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_MLIR_MLIRLIMITS_H
