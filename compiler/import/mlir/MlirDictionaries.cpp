#include "compiler/import/mlir/MlirDictionaries.h"

#include "compiler/import/mlir/MlirAttributes.h"
#include "compiler/import/mlir/MlirTokens.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;

namespace opweld::imports {
namespace {

class DictionaryChecker {
public:
  DictionaryChecker(StringRef text, StringRef file, MLIRContext *context)
      : text(text), file(file), context(context) {}

  LogicalResult run();

private:
  /// What lies between a pair of brackets.
  struct Scope {
    /// The op whose dictionary it may be, and the offsets of the keys in it.
    std::optional<RegisteredOperationName> owner;
    bool holdsProperties = false;
    SmallVector<size_t, 4> keys;
    /// The latest op that was named in it.
    std::optional<RegisteredOperationName> op;
    bool isGenericForm = false;
  };

  void open(char bracket);
  LogicalResult close(size_t end);
  void readWord(size_t at);
  LogicalResult checkProperties(const Scope &scope);
  LogicalResult checkValue(RegisteredOperationName op, size_t at, size_t end);
  StringRef withoutAlias(StringRef value) const;
  Attribute kindOf(StringRef value);
  StringRef keyAt(size_t at) const {
    return text.substr(at).ltrim('"').take_while(isNameCharacter);
  }
  Location locate(size_t at) const { return locationAt(text, at, file, context); }

  StringRef text;
  StringRef file;
  MLIRContext *context;
  SmallVector<Scope> scopes = {Scope()};
  /// The first characters of the latest token, and of the one before it.
  char previous = 0;
  char beforePrevious = 0;
  /// The first line of each alias's value.
  llvm::StringMap<StringRef> aliases;
};

StringRef DictionaryChecker::withoutAlias(StringRef value) const {
  auto alias = value.starts_with("#") ? aliases.find(value.drop_front().take_while(isNameCharacter))
                                      : aliases.end();
  return alias == aliases.end() ? value : alias->second;
}

/// An attribute of the same class as the one that starts `value`. Null for an op's own syntax, such
/// as a bare keyword.
Attribute DictionaryChecker::kindOf(StringRef value) {
  value = withoutAlias(value);
  if (value.starts_with("["))
    return ArrayAttr::get(context, {});
  ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
  size_t length = 0;
  return parseAttribute(value, context, {}, &length);
}

/// A parser that is written by hand, as TOSA's and linalg's are, may not check its dictionary.
LogicalResult DictionaryChecker::checkValue(RegisteredOperationName op, size_t at, size_t end) {
  StringRef key = keyAt(at);
  if (!llvm::is_contained(op.getAttributeNames(), key))
    return success();
  StringRef rest = text.slice(at, end).ltrim('"').drop_front(key.size()).ltrim("\" \t\r\n");
  Attribute value = rest.consume_front("=") ? kindOf(rest.ltrim()) : UnitAttr::get(context);
  if (!value)
    return success();
  OperationState state(UnknownLoc::get(context), op);
  state.addAttribute(key, value);
  if (OwningOpRef<Operation *>(Operation::create(state)).get()->getAttr(key) == value)
    return success();
  return op.verifyInherentAttrs(state.attributes, [&] {
    return std::move(emitError(locate(at)) << "'" << op.getStringRef() << "' op ");
  });
}

LogicalResult DictionaryChecker::checkProperties(const Scope &scope) {
  auto isGiven = [&](StringRef name) {
    return llvm::any_of(scope.keys, [&](size_t at) { return keyAt(at) == name; });
  };
  for (size_t at : scope.keys) {
    if (keyAt(at).starts_with_insensitive("gk."))
      return emitError(locate(at))
             << keyAt(at) << " is no property; it belongs in {...}, not in <{...}>";
    if (std::string fault = attributeFault(*scope.owner, keyAt(at), isGiven); !fault.empty())
      return emitError(locate(at), fault);
  }
  return success();
}

void DictionaryChecker::open(char bracket) {
  const Scope &outer = scopes.back();
  Scope inner;
  if (bracket == '{' && outer.op) {
    inner.holdsProperties = outer.isGenericForm && beforePrevious == ')' && previous == '<';
    bool isInType = previous == '<' || previous == ',';
    // A constant has no default, and the braces of a composite hold the attrs of its callee.
    bool mayDrop = !outer.isGenericForm && !outer.op->hasTrait<OpTrait::ConstantLike>() &&
                   outer.op->getDialectNamespace() != "gk";
    if (inner.holdsProperties || (mayDrop && !isInType))
      inner.owner = outer.op;
  }
  scopes.push_back(std::move(inner));
}

LogicalResult DictionaryChecker::close(size_t end) {
  if (scopes.size() == 1)
    return success();
  Scope scope = scopes.pop_back_val();
  if (scope.holdsProperties)
    return checkProperties(scope);
  return success(llvm::all_of(
      scope.keys, [&](size_t at) { return succeeded(checkValue(*scope.owner, at, end)); }));
}

void DictionaryChecker::readWord(size_t at) {
  Scope &scope = scopes.back();
  if (!scope.owner && text.substr(at).starts_with("\"0x"))
    return;
  StringRef word = keyAt(at);
  if (previous == '#' && scopes.size() == 1)
    if (StringRef rest = text.substr(at + word.size()).ltrim(); rest.consume_front("="))
      aliases.try_emplace(word, withoutAlias(rest.ltrim().split('\n').first));
  if (isSigil(previous) || word.empty())
    return;
  // The numbers in `array<i32: 1, 2>` follow commas too.
  bool isNumber = llvm::isDigit(text[at]) || text[at] == '-';
  if (scope.owner && !isNumber && (previous == '{' || previous == ','))
    scope.keys.push_back(at);
  if (StringRef name = opNameAt(text.substr(at)); !name.empty()) {
    scope.op = RegisteredOperationName::lookup(name, context);
    scope.isGenericForm = text[at] == '"';
  }
}

LogicalResult DictionaryChecker::run() {
  for (size_t at = 0; at < text.size();) {
    char c = text[at];
    bool isWord = isNameCharacter(c);
    if (isWord || c == '"')
      readWord(at);
    else if (StringRef("{[(").contains(c))
      open(c);
    else if (StringRef("}])").contains(c) && failed(close(at)))
      return failure();
    if (!llvm::isSpace(c) && !text.substr(at).starts_with("//"))
      beforePrevious = std::exchange(previous, c);
    at = isWord ? at + keyAt(at).size() : endOfToken(text, at);
  }
  return success();
}

} // namespace

LogicalResult checkDictionaries(StringRef text, StringRef file, MLIRContext *context) {
  return DictionaryChecker(text, file, context).run();
}

} // namespace opweld::imports
