#include "compiler/import/json/JsonText.h"

#include "compiler/import/Encoding.h"
#include "expanders/TensorBuilder.h"
#include "ir/Unsupported.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <limits>

using namespace mlir;

namespace opweld::imports {
namespace {

/// Copying and comparing a tree recurse.
constexpr size_t kMaxNesting = 1000;
/// A value takes up to 150 bytes in the tree, however short its text.
constexpr size_t kMaxValues = 1 << 24;

/// Valid numbers that stand in for Python's literals. Each is as long as its literal, which keeps
/// the columns right, and is told from the user's numbers by its capital E.
constexpr std::pair<StringLiteral, StringLiteral> kStandIns[] = {
    {"NaN", "0E0"}, {"Infinity", "1E000000"}, {"-Infinity", "-1E000000"}};

bool isInWord(char c) { return llvm::isAlnum(c) || c == '-' || c == '+' || c == '.'; }

size_t endOfString(StringRef text, size_t quote) {
  size_t at = quote + 1;
  for (; at < text.size() && text[at] != '"'; ++at)
    at += text[at] == '\\';
  return at + 1;
}

void replacePythonLiterals(std::string &text) {
  for (size_t at = 0; at < text.size();) {
    if (text[at] == '"') {
      at = endOfString(text, at);
      continue;
    }
    StringRef word = StringRef(text).substr(at).take_while(isInWord);
    std::replace(&text[at], &text[at + word.size()], 'E', 'e');
    for (auto [literal, standIn] : kStandIns)
      if (word == literal)
        llvm::copy(standIn, &text[at]);
    at += std::max<size_t>(1, word.size());
  }
}

/// Counts from the punctuation, so that a refusal builds no tree. Broken text is left to the
/// parser.
LogicalResult checkLimits(StringRef text, function_ref<Location(size_t)> locationOf) {
  size_t depth = 0;
  size_t values = 1;
  for (size_t at = 0; at < text.size(); at = text[at] == '"' ? endOfString(text, at) : at + 1) {
    char c = text[at];
    bool opens = c == '[' || c == '{';
    if (opens && ++depth > kMaxNesting)
      return gk::emitUnsupported(locationOf(at))
             << "lists and objects are nested more than " << kMaxNesting << " deep";
    if ((opens || c == ',') && ++values > kMaxValues)
      return gk::emitUnsupported(locationOf(at))
             << "the text has more than " << kMaxValues << " values";
    depth -= depth > 0 && (c == ']' || c == '}');
  }
  return success();
}

/// Builds the tree from nlohmann's SAX events, whose names the methods have.
// NOLINTBEGIN(readability-identifier-naming)
struct TreeBuilder {
  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string &spelling) {
    if (!hasStandIns || !StringRef(spelling).contains('E'))
      return add(value);
    return add(value == 0 ? std::numeric_limits<double>::quiet_NaN()
                          : std::copysign(std::numeric_limits<double>::infinity(), value));
  }
  bool string(std::string &value) { return add(value); }
  bool binary(Json::binary_t &) { return false; }
  bool key(std::string &name) {
    auto [entry, isNew] = open.back()->emplace(name, nullptr);
    member = &*entry;
    ++keyCount;
    if (!isNew && llvm::is_contained(uniqueKeys, name))
      repeatedKey = name;
    return repeatedKey.empty();
  }
  bool start_object(size_t) { return begin(Json::value_t::object); }
  bool start_array(size_t) { return begin(Json::value_t::array); }
  bool end_object() { return end(); }
  bool end_array() { return end(); }
  bool parse_error(size_t bytesRead, const std::string &, const Json::exception &error) {
    errorOffset = bytesRead == 0 ? 0 : bytesRead - 1;
    errorText = error.what();
    return false;
  }

  Json &next() {
    if (open.empty())
      return root;
    return open.back()->is_array() ? open.back()->emplace_back() : *member;
  }
  bool add(Json value) {
    next() = std::move(value);
    return true;
  }
  bool begin(Json::value_t kind) {
    open.push_back(&(next() = Json(kind)));
    return true;
  }
  bool end() {
    open.pop_back();
    return true;
  }

  ArrayRef<StringRef> uniqueKeys;
  bool hasStandIns = false;
  Json root;
  std::vector<Json *> open;
  Json *member = nullptr;
  size_t keyCount = 0;
  std::string repeatedKey;
  size_t errorOffset = 0;
  std::string errorText;
};
// NOLINTEND(readability-identifier-naming)

/// Where the key starts that comes before the colon of this number, counted from 1.
size_t offsetOfKey(StringRef text, size_t number) {
  size_t start = 0;
  for (size_t at = 0; at < text.size(); at = text[at] == '"' ? endOfString(text, at) : at + 1)
    if (text[at] == '"')
      start = at;
    else if (text[at] == ':' && --number == 0)
      break;
  return start;
}

/// From the start of the word at `offset`, a little of its line.
std::string excerptAt(StringRef text, size_t offset) {
  size_t start = std::min(offset, text.size());
  while (start > 0 && llvm::isAlpha(text[start - 1]))
    --start;
  StringRef line = text.substr(start, 32);
  return expanders::quote(line.take_front(line.find_first_of("\r\n")));
}

/// The cause in nlohmann's message, without its prefix and its quote of the raw input.
std::string causeOf(StringRef message, StringRef text, size_t offset) {
  if (text.ltrim().empty())
    return "the text is empty";
  if (message.starts_with("[json.exception.out_of_range"))
    return "the number is too large for a float64";
  auto [cause, quoted] = message.split(" - ").second.split("; last read: ");
  StringRef expected = quoted.rsplit("'; expected ").second;
  if (cause == "invalid literal")
    return "unexpected text " + excerptAt(text, offset);
  return (cause + (expected.empty() ? "" : "; expected ") + expected).str();
}

/// Columns count characters, not bytes.
Location locationOf(StringRef text, size_t offset, MLIRContext *context) {
  StringRef before = text.take_front(offset);
  StringRef line = before.substr(before.rfind('\n') + 1);
  auto column = llvm::count_if(line, [](char byte) { return (byte & 0xC0) != 0x80; });
  return FileLineColLoc::get(context, "", before.count('\n') + 1, column + 1);
}

} // namespace

FailureOr<Json> parseJson(StringRef text, MLIRContext *context, ArrayRef<StringRef> uniqueKeys) {
  std::string storage;
  std::optional<StringRef> decoded = asUtf8(text, storage);
  if (!decoded)
    return emitError(UnknownLoc::get(context), kBrokenUtf16);
  text = *decoded;
  // nlohmann takes a NUL for the end of the text, and would ignore all that follows.
  if (size_t nul = text.find('\0'); nul != StringRef::npos)
    return emitError(locationOf(text, nul, context),
                     "invalid JSON: found a NUL byte, as in a binary file or in UTF-16 without a "
                     "byte-order mark");
  if (failed(checkLimits(text, [&](size_t offset) { return locationOf(text, offset, context); })))
    return failure();

  TreeBuilder tree{uniqueKeys};
  std::string replaced;
  tree.hasStandIns = text.contains("NaN") || text.contains("Infinity");
  if (tree.hasStandIns) {
    replaced = text.str();
    replacePythonLiterals(replaced);
    text = replaced;
  }
  if (Json::sax_parse(text.begin(), text.end(), &tree))
    return std::move(tree.root);
  if (!tree.repeatedKey.empty())
    return emitError(locationOf(text, offsetOfKey(text, tree.keyCount), context))
           << "the key " << tree.repeatedKey << " appears twice in one object";
  return emitError(locationOf(text, tree.errorOffset, context))
         << "invalid JSON: " << causeOf(tree.errorText, *decoded, tree.errorOffset);
}

std::string printJson(const Json &value) {
  std::string text;
  // Each open list or object, and its next member.
  std::vector<std::pair<const Json *, Json::const_iterator>> open;
  auto start = [&](const Json &next) {
    if (next.is_structured()) {
      text += next.is_array() ? '[' : '{';
      open.emplace_back(&next, next.begin());
    } else if (double real = next.is_number_float() ? next.get<double>() : 0; std::isfinite(real)) {
      text += next.dump(-1, ' ', false, Json::error_handler_t::replace);
    } else {
      text += std::isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity";
    }
  };
  start(value);
  while (!open.empty()) {
    auto &[parent, member] = open.back();
    if (member == parent->end()) {
      text += parent->is_array() ? ']' : '}';
      open.pop_back();
      continue;
    }
    text += member == parent->begin() ? "" : ", ";
    if (parent->is_object())
      text += printJson(member.key()) + ": ";
    start(*member++);
  }
  return text;
}

} // namespace opweld::imports
