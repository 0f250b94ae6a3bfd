// Steps through MLIR text, for what must be seen before or beside its parser.

#ifndef OPWELD_COMPILER_IMPORT_MLIR_MLIRTOKENS_H
#define OPWELD_COMPILER_IMPORT_MLIR_MLIRTOKENS_H

#include "mlir/IR/Location.h"
#include "llvm/ADT/StringExtras.h"

namespace opweld::imports {

inline bool isNameCharacter(char c) {
  return llvm::isAlnum(c) || llvm::StringRef("_$.").contains(c);
}
inline bool isSigil(char c) { return llvm::StringRef("@^%#!-").contains(c); }

/// The `dialect.op` at the start of `text`, quoted or not. Empty if there is none.
inline llvm::StringRef opNameAt(llvm::StringRef text) {
  text.consume_front("\"");
  llvm::StringRef name = text.take_while(isNameCharacter);
  bool isKey = text.drop_front(name.size()).ltrim("\" ").starts_with("=");
  return !isKey && name.contains('.') && llvm::isAlpha(name.front()) ? name : llvm::StringRef();
}

/// The end of the string or comment that starts at `at`, or else `at + 1`.
inline size_t endOfToken(llvm::StringRef text, size_t at) {
  if (text.substr(at).starts_with("//"))
    return std::min(text.find('\n', at), text.size());
  if (text[at] != '"')
    return at + 1;
  // The digits of a constant may be hundreds of megabytes.
  llvm::StringRef plain = text.slice(at + 1, text.find('"', at + 1));
  if (!plain.contains('\\') && !plain.contains('\n'))
    at += plain.size();
  for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at)
    at += text[at] == '\\' ? 1 : 0;
  return std::min(at + 1, text.size());
}

inline mlir::Location locationAt(llvm::StringRef text, size_t offset, llvm::StringRef file,
                                 mlir::MLIRContext *context) {
  llvm::StringRef before = text.take_front(offset);
  return mlir::FileLineColLoc::get(context, file, before.count('\n') + 1,
                                   offset - before.rfind('\n'));
}

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_MLIR_MLIRTOKENS_H
