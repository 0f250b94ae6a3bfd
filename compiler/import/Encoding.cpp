#include "compiler/import/Encoding.h"

#include "llvm/Support/ConvertUTF.h"

#include <cstring>
#include <vector>

namespace opweld::imports {

std::optional<llvm::StringRef> asUtf8(llvm::StringRef bytes, std::string &storage) {
  if (llvm::hasUTF16ByteOrderMark(llvm::ArrayRef<char>(bytes.data(), bytes.size()))) {
    if (bytes.size() % 2 != 0)
      return std::nullopt;
    std::vector<llvm::UTF16> units(bytes.size() / 2);
    std::memcpy(units.data(), bytes.data(), bytes.size());
    if (!llvm::convertUTF16ToUTF8String(units, storage))
      return std::nullopt;
    bytes = storage;
  }
  bytes.consume_front("\xEF\xBB\xBF");
  return bytes;
}

} // namespace opweld::imports
