#include "compiler/driver/Formatting.h"

#include "runtime/Escapes.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

#include <fmt/format.h>

namespace opweld {
namespace {

std::string originText(const Signature::Equality &equality) {
  return equality.origin.empty() ? "the graph" : printable(equality.origin);
}

} // namespace

std::string bytesText(int64_t bytes) {
  if (bytes < 1000)
    return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; value >= 999.95; prefixes.remove_prefix(1))
    value /= 1000;
  return fmt::format("{:.1f} {}B", value, prefixes.front());
}

std::string counted(size_t count, std::string_view one, std::string_view several) {
  return fmt::format("{} {}", count, count == 1 ? one : several);
}

std::string sizeText(const SizeExpr &size) {
  std::string text = toString(size);
  return text.starts_with('(') ? text.substr(1, text.size() - 2) : text;
}

std::string sizesText(std::span<const SizeExpr> sizes) {
  std::string text;
  for (const SizeExpr &size : sizes)
    text += (text.empty() ? "" : ", ") + sizeText(size);
  return "[" + text + "]";
}

std::string typeText(const TensorSpec &tensor) {
  return fmt::format("{} {}", nameOf(tensor.type), sizesText(tensor.shape));
}

std::string requirementText(const Signature::Equality &equality) {
  std::string who = originText(equality);
  // The compiler states x >= 0 as max(x, 0) = x.
  if (toString(equality.left) == "max(" + toString(equality.right) + ", 0)")
    return fmt::format("{} needs {} to be at least 0", who, sizeText(equality.right));
  return fmt::format("{} needs {} = {}", who, sizeText(equality.left), sizeText(equality.right));
}

std::string refusalText(const Signature::Equality &equality) {
  if (equality.message.empty())
    return requirementText(equality);
  return fmt::format("{}: {}", originText(equality), printable(equality.message));
}

std::string printable(std::string_view name) {
  std::string text;
  while (!name.empty()) {
    const auto *start = reinterpret_cast<const llvm::UTF8 *>(name.data());
    const llvm::UTF8 *next = start;
    llvm::UTF32 code = 0;
    if (llvm::convertUTF8Sequence(&next, start + name.size(), &code, llvm::strictConversion) !=
        llvm::conversionOK) {
      text += fmt::format("\\x{:02x}", *start);
      next = start + 1;
    } else if (code < 0x80 || llvm::sys::unicode::isPrintable(code)) {
      text += withEscapes(name.substr(0, next - start));
    } else {
      text += code > 0xffff ? fmt::format("\\U{:08x}", code) : fmt::format("\\u{:04x}", code);
    }
    name.remove_prefix(next - start);
  }
  return text;
}

} // namespace opweld
