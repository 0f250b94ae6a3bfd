#include "compiler/import/mlir/MlirLimits.h"

#include "ir/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::StringRef;

namespace opweld::imports {
namespace {

/// The parser recurses for each open bracket, and a caller's thread may have a small stack.
constexpr size_t kMaxNesting = 64;
/// A float64 written out in full has up to 1,074. Conversion takes quadratic time.
constexpr size_t kMaxDigits = 2048;
/// Aliases of aliases can double in length with each line.
constexpr size_t kMaxAliasLength = 1 << 20;
/// For `%x#N`, the parser makes room for N results.
constexpr uint64_t kLastResult = 1 << 16;

bool isInName(char c) { return llvm::isAlnum(c) || StringRef("_$.-").contains(c); }

} // namespace

void MlirLimits::limit(uint64_t found, uint64_t most, const char *format) {
  if (found > most)
    message = llvm::formatv(format, most);
}

void MlirLimits::reach(size_t depth) {
  if (defined)
    defined->depth = std::max(defined->depth, depth);
  limit(depth, kMaxNesting, "brackets are nested more than {0} deep");
}

/// `->`, and the `<=` and `>=` of an affine set, are no brackets.
void MlirLimits::followBrackets(size_t at) {
  char c = text[at];
  if (c == '(' || c == '[' || c == '{' || (c == '<' && !text.substr(at).starts_with("<="))) {
    openBrackets += c;
    reach(openBrackets.size());
  } else if (c == '>' ? openBrackets.ends_with('<') && text[at - 1] != '-'
                      : !openBrackets.empty() && (c == ')' || c == ']' || c == '}')) {
    openBrackets.pop_back();
  }
}

/// Locations are left out, as they are never printed, and a call stack nests them deeply.
void MlirLimits::followAliases(size_t at) {
  if (defined)
    ++defined->length;
  if (text[at] == '\n' && openBrackets.empty())
    defined = nullptr;
  if (text[at] != '#' && text[at] != '!')
    return;
  StringRef name = text.substr(at, 1 + text.substr(at + 1).take_while(isInName).size());
  if (StringRef rest = text.substr(at + name.size()).ltrim();
      openBrackets.empty() && rest.consume_front("=")) {
    defined = rest.ltrim().starts_with("loc(") ? nullptr : &aliases[name];
    return;
  }
  Alias used = aliases.lookup(name);
  reach(openBrackets.size() + used.depth);
  if (!defined)
    return;
  defined->length += used.length;
  limit(defined->borrowed += used.length, kMaxAliasLength,
        "the aliases in this one come to more than {0} characters");
}

/// The parser recurses for each operator of an affine expression.
void MlirLimits::followOperators(size_t at) {
  StringRef rest = text.substr(at);
  char c = rest.front();
  if (c == ',' || c == '=' || c == ':')
    operators = 0;
  else if (c == '+' || c == '-' || c == '*' || rest.starts_with("mod") || rest.starts_with("div"))
    limit(++operators, gk::kMaxOperators, "an expression has more than {0} operators");
}

void MlirLimits::followValues(size_t at) {
  if (text[at] != '%')
    return;
  StringRef rest = text.substr(at + 1).drop_while(isInName);
  if (uint64_t number = 0; rest.consume_front("#") && !rest.consumeInteger(10, number))
    limit(number, kLastResult, "a result's number is above {0}");
  if (rest.consume_front(":"))
    rest = rest.drop_while(llvm::isDigit);
  if (rest.ltrim().starts_with("="))
    limit(++ops, gk::kMaxOps, "the text has more than {0} ops");
}

bool MlirLimits::admit(size_t at) {
  digits = llvm::isHexDigit(text[at]) ? digits + 1 : 0;
  limit(digits, kMaxDigits, "a number has more than {0} digits");
  followBrackets(at);
  followAliases(at);
  followOperators(at);
  followValues(at);
  return message.empty();
}

} // namespace opweld::imports
