#include "compiler/driver/Pipeline.h"

#include "compiler/formats/JsonReader.h"
#include "compiler/ir/Graph.h"
#include "compiler/ir/Unsupported.h"
#include "expanders/Passes.h"
#include "passes/Passes.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

#include <fmt/format.h>

using namespace mlir;

namespace opweld {
namespace {

/// Every stage between import and code generation, in order.
void addPasses(OpPassManager &passes, const CompileOptions &options, Stage stage) {
  if (stage == Stage::Gk)
    return;
  passes.addPass(createExpandPass());
  // The last pass that may change a rounding, so it runs without fusion too.
  passes.addPass(createSimplifyPass());
  if (stage == Stage::Expanded)
    return;
  passes.addPass(createFusePass({.merge = options.fuse, .gpu = options.target != TargetKind::Cpu}));
  // An update in place makes its kernel wait for the old value's readers, which packing must know.
  passes.addPass(createPlaceResultsPass());
  passes.addPass(createPackPass({.share = options.fuse}));
  // Buffers share memory by the launches that they live in.
  passes.addPass(createPlanWorkspacePass());
}

/// After its comments, IR starts with an alias or an op. Anything else is reported as the JSON it
/// is not.
bool isIr(StringRef text) {
  for (text = text.ltrim(); text.starts_with("//");)
    text = text.split('\n').second.ltrim();
  return llvm::any_of(ArrayRef<StringRef>{"#", "!", "module", "func.", "\"builtin.", "\"func."},
                      [&](StringRef start) { return text.starts_with(start); });
}

} // namespace

Pipeline::Pipeline(const Source &source, const CompileOptions &options)
    : source(source), options(options), context(MLIRContext::Threading::DISABLED),
      handler(&context, [this](Diagnostic &diagnostic) { record(diagnostic); }) {
  context.printOpOnDiagnostic(false);
  context.loadDialect<gk::GkDialect, func::FuncDialect>();
}

void Pipeline::record(Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() != DiagnosticSeverity::Error || !error.message.empty())
    return;
  std::string place;
  if (std::optional<gk::Origin> origin = gk::Origin::of(diagnostic.getLocation()))
    place = ": " + origin->str();
  else if (auto position = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    place = fmt::format(":{}:{}", position.getLine(), position.getColumn());
  error = {fmt::format("{}{}: {}", source.name, place, diagnostic.str()),
           gk::isUnsupported(diagnostic) ? Error::Kind::Unsupported : Error::Kind::Invalid};
}

Error Pipeline::firstError() const { return error; }

LogicalResult Pipeline::import() {
  StringRef text = source.text;
  text.consume_front("\xEF\xBB\xBF");
  module =
      isIr(text) ? parseSourceString<ModuleOp>(text, &context) : readJson(source.text, &context);
  if (!module)
    return failure();
  if (llvm::hasSingleElement(*module->getBody()))
    function = dyn_cast<func::FuncOp>(module->getBody()->front());
  if (!function)
    return emitError(UnknownLoc::get(&context), "expected exactly one func.func");
  return gk::verifyGraph(function);
}

Status Pipeline::run(Stage stage) {
  if (!function && failed(import()))
    return firstError();
  PassManager passes = PassManager::on<func::FuncOp>(&context);
  addPasses(passes, options, stage);
  if (failed(passes.run(function)))
    return firstError();
  return Success();
}

} // namespace opweld
