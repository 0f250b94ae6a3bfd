#include "compiler/formats/upstream/ParserFaults.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace opweld::formats {
namespace {

/// Drops blanks and then `token` from the front of `text`, if it is there.
bool take(StringRef &text, StringRef token) {
  text = text.ltrim();
  return text.consume_front(token);
}

bool startsWithIntegerList(StringRef text) {
  if (!take(text, "["))
    return false;
  if (take(text, "]"))
    return true;
  for (int64_t number = 0;;) {
    text = text.ltrim();
    if (text.consumeInteger(10, number))
      return false;
    if (!take(text, ","))
      return take(text, "]");
  }
}

/// The element type of the type at the start of `type`, whose aliases `text` defines.
StringRef elementOf(StringRef type, StringRef text) {
  auto isWord = [](char c) { return llvm::isAlnum(c) || c == '_' || c == '!'; };
  // A tensor's alias may name an element's.
  for (int step = 0; step < 2; ++step) {
    type = type.ltrim();
    if (type.starts_with("!"))
      type = text.split((type.take_while(isWord) + " =").str()).second.ltrim();
    if (type.consume_front("tensor<") || type.consume_front("memref<"))
      type = type.ltrim("0123456789?*x ");
  }
  return type.take_while(isWord);
}

/// The op builds its body as it is parsed, and takes it for granted that the types suit its kind.
bool suitsElementwiseKind(StringRef op, StringRef text) {
  StringRef kind = op.split('<').second.split('>').first.trim();
  StringRef types = op.split("ins").second.split("outs(").first.rsplit(')').first.split(':').second;
  llvm::SmallVector<StringRef> elements;
  std::ptrdiff_t depth = 0;
  for (StringRef piece : llvm::split(types, ',')) {
    if (depth == 0)
      elements.push_back(elementOf(piece, text));
    depth += llvm::count(piece, '<') - llvm::count(piece, '>');
  }
  auto isFloat = [](StringRef element) { return element.starts_with("f") || element == "bf16"; };
  auto isInteger = [](StringRef element) {
    return element != "index" && element.ltrim("su").starts_with("i");
  };
  if (kind == "select")
    return elements.size() == 3 && elements[0] == "i1";
  bool isQuotient = kind.starts_with("div");
  bool isBinary = isQuotient || kind.starts_with("max") || kind.starts_with("min") ||
                  llvm::is_contained({"add", "sub", "mul", "powf"}, kind);
  if (elements.size() != (isBinary ? 2 : 1))
    return false;
  if (llvm::all_of(elements, isFloat))
    return kind != "div_unsigned";
  return isBinary && kind != "powf" && llvm::all_of(elements, isInteger) &&
         !(llvm::is_contained(elements, "i1") && (isQuotient || kind == "sub"));
}

} // namespace

StringRef parserFaultAt(StringRef text, size_t offset) {
  StringRef rest = text.substr(offset);
  if (rest.consume_front("array") && take(rest, "<") && take(rest, "index"))
    return "a dense array cannot hold index; expected an integer or float type";
  rest = text.substr(offset);
  // Inside braces, these words are the names of ordinary attributes.
  if ((rest.consume_front("dimensions") || rest.consume_front("permutation")) &&
      text.take_front(offset).rtrim().ends_with(")") && take(rest, "=") &&
      !startsWithIntegerList(rest))
    return "expected a list of integers";
  if (text.substr(offset).starts_with("linalg.elementwise") &&
      !suitsElementwiseKind(text.substr(offset), text))
    return "linalg.elementwise: the number or the types of its inputs do not suit its kind";
  return {};
}

} // namespace opweld::formats
