// Reads text in the encodings that editors save.

#ifndef OPWELD_COMPILER_IMPORT_ENCODING_H
#define OPWELD_COMPILER_IMPORT_ENCODING_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace opweld::imports {

constexpr llvm::StringLiteral kBrokenUtf16 =
    "the text has a UTF-16 byte-order mark, but is not valid UTF-16";

/// `bytes` without a byte-order mark. UTF-16 is converted in `storage`, or gives nothing if it is
/// broken.
std::optional<llvm::StringRef> asUtf8(llvm::StringRef bytes, std::string &storage);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_ENCODING_H
