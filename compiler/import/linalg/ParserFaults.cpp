#include "compiler/import/linalg/ParserFaults.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace opweld::imports {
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

/// What follows the first `word` in `text` that `token` comes after. Empty if there is none.
StringRef after(StringRef text, StringRef word, StringRef token) {
  do
    text = text.split(word).second;
  while (!text.empty() && !take(text, token));
  return text;
}

/// The element type of the ranked or scalar type that starts `type`, whose aliases `text` defines.
StringRef elementOf(StringRef type, StringRef text) {
  constexpr int kMaxSteps = 64;
  auto isWord = [](char c) { return llvm::isAlnum(c) || StringRef("!_$.-").contains(c); };
  for (int step = 0; step < kMaxSteps; ++step) {
    type = type.ltrim();
    if (type.starts_with("!"))
      type = after(text, type.take_while(isWord), "=");
    else if ((take(type, "tensor") || take(type, "memref")) && take(type, "<"))
      type = type.ltrim("0123456789?x \t\r\n");
    else
      break;
  }
  return type.take_while(isWord);
}

/// The element types in the op's `ins(...)` or `outs(...)`.
llvm::SmallVector<StringRef> elementsOf(StringRef op, StringRef group, StringRef text) {
  llvm::SmallVector<StringRef> elements;
  StringRef rest = after(op, group, "(");
  bool isInTypes = false;
  for (int64_t depth = 0; !rest.empty() && (depth > 0 || rest.front() != ')');) {
    char c = rest.front();
    rest = rest.drop_front();
    depth += (c == '<') - (c == '>');
    isInTypes |= c == ':';
    if (isInTypes && depth == 0 && (c == ':' || c == ','))
      elements.push_back(elementOf(rest, text));
  }
  return elements;
}

bool isFloat(StringRef element) { return element.starts_with("f") || element == "bf16"; }
bool isInteger(StringRef element) {
  return element != "index" && element.ltrim("su").starts_with("i");
}

bool suitsElementwiseKind(StringRef op, StringRef text) {
  StringRef kind = op.split('<').second.split('>').first.trim();
  llvm::SmallVector<StringRef> elements = elementsOf(op, "ins", text);
  if (kind == "select")
    return elements.size() == 3 && elements[0] == "i1";
  bool isQuotient = kind.starts_with("div");
  bool isUnsigned = kind.ends_with("_unsigned");
  bool isBinary = isQuotient || kind.starts_with("max") || kind.starts_with("min") ||
                  llvm::is_contained({"add", "sub", "mul", "powf"}, kind);
  if (elements.size() != (isBinary ? 2 : 1))
    return false;
  if (llvm::all_of(elements, isFloat))
    return !isUnsigned;
  return isBinary && kind != "powf" && llvm::all_of(elements, isInteger) &&
         !(llvm::is_contained(elements, "i1") && (isQuotient || isUnsigned || kind == "sub"));
}

bool suitsProduct(StringRef op, StringRef text) {
  llvm::SmallVector<StringRef> elements = elementsOf(op, "ins", text);
  elements.append(elementsOf(op, "outs", text));
  return llvm::all_of(elements, [](StringRef x) { return isFloat(x) || isInteger(x); });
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
  // These ops build their bodies as they are parsed, and take it for granted that the types suit.
  rest = text.substr(offset);
  if (rest.starts_with("linalg.elementwise") && !suitsElementwiseKind(rest, text))
    return "linalg.elementwise: the number or the types of its inputs do not suit its kind";
  if ((rest.starts_with("linalg.batch_matmul") || rest.starts_with("linalg.batch_reduce_matmul")) &&
      !suitsProduct(rest, text))
    return "the operands of a batched product must be ranked tensors of integers or floats";
  return {};
}

} // namespace opweld::imports
