#include "compiler/import/mlir/MlirText.h"

#include "compiler/import/Encoding.h"
#include "compiler/import/json/JsonText.h"
#include "compiler/import/linalg/Dialects.h"
#include "compiler/import/linalg/ParserFaults.h"
#include "compiler/import/linalg/VerifierFaults.h"
#include "compiler/import/mlir/MlirDictionaries.h"
#include "compiler/import/mlir/MlirLimits.h"
#include "compiler/import/mlir/MlirTokens.h"
#include "ir/Unsupported.h"

#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace opweld::imports {
namespace {

constexpr StringLiteral kBytecodeMagic = "ML\xEFR";

/// Whether the `loc(...)` of an op or argument starts at `at`, and not the value of an alias.
bool startsLocation(StringRef text, size_t at) {
  return at > 0 && text.substr(at).starts_with("loc(") && !isNameCharacter(text[at - 1]) &&
         !isSigil(text[at - 1]) && !text.take_front(at).rtrim().ends_with("=");
}

void blankLocations(std::string &text) {
  std::optional<size_t> start;
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); at = endOfToken(text, at)) {
    if (!start && startsLocation(text, at))
      start = at;
    depth += start && text[at] == '(';
    if (!start || text[at] != ')' || --depth > 0)
      continue;
    for (size_t k = *start; k <= at; ++k)
      text[k] = text[k] == '\n' ? '\n' : ' ';
    start.reset();
  }
}

/// Refuses what the parser would not survive.
LogicalResult scan(StringRef text, function_ref<Location(size_t)> locationOf) {
  MlirLimits limits(text);
  for (size_t at = 0; at < text.size(); at = endOfToken(text, at)) {
    char c = text[at];
    if (!limits.admit(at))
      return gk::emitUnsupported(locationOf(at)) << limits.excess();
    if (at > 0 && llvm::isLower(c) && !isNameCharacter(text[at - 1]) && !isSigil(text[at - 1]))
      if (StringRef fault = parserFaultAt(text, at); !fault.empty())
        return emitError(locationOf(at), fault);
  }
  return success();
}

/// The name at the place of `error`, if it is that of an op which no dialect here has.
StringRef unknownOpAt(StringRef text, StringRef file, const Diagnostic &error) {
  auto place = dyn_cast<FileLineColLoc>(error.getLocation());
  if (!place || place.getFilename() != file || error.getSeverity() != DiagnosticSeverity::Error)
    return {};
  for (unsigned line = 1; line < place.getLine() && !text.empty(); ++line)
    text = text.split('\n').second;
  StringRef name = opNameAt(text.substr(place.getColumn() - 1));
  return RegisteredOperationName::lookup(name, place.getContext()) ? StringRef() : name;
}

OwningOpRef<ModuleOp> parsePrepared(const std::string &text, StringRef file, MLIRContext *context) {
  // So that attributes of other tools' dialects can be read and ignored.
  context->allowUnregisteredDialects();
  DialectRegistry registry;
  registerInputDialects(registry);
  context->appendDialectRegistry(registry);

  std::optional<std::pair<Location, StringRef>> unknown;
  OwningOpRef<ModuleOp> module;
  {
    ScopedDiagnosticHandler handler(context, [&](Diagnostic &error) {
      if (StringRef name = unknownOpAt(text, file, error); !unknown && !name.empty())
        unknown = {error.getLocation(), name};
      return success(unknown.has_value());
    });
    module = parseSourceString<ModuleOp>(text, {context, /*verifyAfterParse=*/false}, file);
  }
  if (unknown)
    gk::emitUnsupported(unknown->first) << unknown->second << ": " << kUnknownOp;
  return module;
}

bool startsAsMlir(StringRef text) {
  while (text.starts_with("//"))
    text = text.substr(text.find_first_of("\r\n")).ltrim();
  return llvm::any_of(ArrayRef<StringRef>{"#", "!", "{-#", "module", kBytecodeMagic},
                      [&](StringRef start) { return text.starts_with(start); }) ||
         !opNameAt(text).empty();
}

bool containsAny(StringRef text, ArrayRef<StringRef> words) {
  return llvm::any_of(words, [&](StringRef word) { return text.contains(word); });
}

bool isJson(StringRef bytes) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
  return succeeded(parseJson(bytes, &context));
}

} // namespace

bool isMlir(StringRef bytes, StringRef name) {
  std::string storage;
  StringRef text = asUtf8(bytes, storage).value_or("").ltrim();
  bool startsAsJson = text.starts_with("{") && text.drop_front().ltrim().starts_with("\"");
  if (name.ends_with_insensitive(".mlir"))
    return !startsAsJson || !isJson(bytes);
  if (startsAsJson)
    return false;
  if (name.ends_with_insensitive(".json"))
    return startsAsMlir(text) && text.contains("func.func");
  return containsAny(text, {"func.func", "tensor<", "(%"}) ||
         (startsAsMlir(text) && !containsAny(text, {"\"op_desc\"", "\"input_desc\""}));
}

OwningOpRef<ModuleOp> parseMlir(StringRef bytes, StringRef file, MLIRContext *context) {
  std::string storage;
  std::optional<StringRef> decoded = asUtf8(bytes, storage);
  if (!decoded) {
    emitError(locationAt("", 0, file, context), kBrokenUtf16);
    return nullptr;
  }
  if (decoded->starts_with(kBytecodeMagic)) {
    gk::emitUnsupported(locationAt("", 0, file, context))
        << "found MLIR bytecode, expected text; mlir-opt prints the one as the other";
    return nullptr;
  }
  std::string text(*decoded);
  if (!decoded->contains('\n'))
    llvm::replace(text, '\r', '\n');
  bool isGkGraph =
      file == kGraphFile && (decoded->contains("= gk.") || decoded->contains("= \"gk."));
  if (!isGkGraph && decoded->contains("loc("))
    blankLocations(text);
  if (failed(scan(text, [&](size_t offset) { return locationAt(text, offset, file, context); })))
    return nullptr;
  OwningOpRef<ModuleOp> module = parsePrepared(text, file, context);
  if (!module || failed(checkDictionaries(text, file, context)) || failed(verifySafely(*module)))
    return nullptr;
  return module;
}

} // namespace opweld::imports
