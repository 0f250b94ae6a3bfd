#include "compiler/driver/Pipeline.h"

#include "codegen/cpu/Backend.h"
#include "codegen/cuda/Backend.h"
#include "compiler/driver/Formatting.h"
#include "compiler/import/json/JsonReader.h"
#include "compiler/import/mlir/MlirReader.h"
#include "compiler/import/mlir/MlirText.h"
#include "expanders/Passes.h"
#include "ir/Parameters.h"
#include "ir/Unsupported.h"
#include "passes/Passes.h"
#include "passes/prepare/Prepare.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

#include <fmt/format.h>

using namespace mlir;

namespace opweld {
namespace {

const gk::Target &targetFor(const CompileOptions &options) {
  return options.target == TargetKind::Cpu ? codegen::cpu::kTarget : codegen::cuda::kTarget;
}

/// Takes the kernels that the passes have built, which would end with the pass manager.
struct KeepKernels : PassWrapper<KeepKernels, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(KeepKernels)

  explicit KeepKernels(gk::Kernels &kept) : kept(kept) {}
  void runOnOperation() override { kept = std::move(getAnalysis<gk::Kernels>()); }

  gk::Kernels &kept;
};

/// From import to `Stage::Expanded`.
void addRewrites(OpPassManager &passes) {
  passes.addPass(createExpandPass());
  passes.addPass(createChooseLayoutsPass());
  // The last pass that may change a rounding, so it runs without fusion too.
  passes.addPass(createSimplifyPass());
}

/// From there to `Stage::Fused`, for a graph and for its preparation.
void addPlanning(OpPassManager &passes, const CompileOptions &options) {
  passes.addPass(createFusePass({.merge = options.fuse,
                                 .stages = options.stages,
                                 .target = targetFor(options).name().str()}));
  // An update in place makes its kernel wait for the old value's readers, so it comes first.
  passes.addPass(createPlaceResultsPass());
  passes.addPass(createAssignLaunchesPass({.share = options.fuse}));
  // Buffers share memory by the launches that they live in.
  passes.addPass(createPlanWorkspacePass());
}

/// MLIR quotes names, types and attributes whole, whatever they hold.
std::string asOneLine(StringRef message) {
  constexpr size_t kLongest = 2000;
  return printable(message.take_front(kLongest)) + (message.size() > kLongest ? "..." : "");
}

/// A file of ops is known in locations by its name, and the graph's own by none.
StringRef nameInLocations(const Source &file) {
  return file.name.empty() || file.name == imports::kGraphFile ? StringRef("<ops>") : file.name;
}

} // namespace

Pipeline::Pipeline(const Source &source, const CompileOptions &options, Context given)
    : source(source), options(options), context(std::move(given)),
      handler(getContext(), [this](Diagnostic &diagnostic) { record(diagnostic); }) {
  getContext()->getLoadedDialect<gk::GkDialect>()->targets = {&targetFor(options)};
}

void Pipeline::record(Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() != DiagnosticSeverity::Error || !error.message.empty())
    return;
  std::optional<gk::Origin> origin = gk::Origin::of(diagnostic.getLocation());
  std::string place = source.name;
  if (auto position = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>()) {
    // A graph of gk ops may bring locations in the program that it came from.
    if (StringRef file = position.getFilename(); !file.empty() && file != imports::kGraphFile)
      place = llvm::is_contained(llvm::map_range(options.ops, nameInLocations), file)
                  ? file.str()
                  : place + ": " + asOneLine(file);
    place += fmt::format(":{}:{}", position.getLine(), position.getColumn());
    if (origin)
      place += ": " + asOneLine(origin->name);
  } else if (origin) {
    place += ": " + asOneLine(origin->str());
  }
  error = {place + ": " + asOneLine(diagnostic.str()),
           gk::isUnsupported(diagnostic) ? Error::Kind::Unsupported : Error::Kind::Invalid};
}

Error Pipeline::firstError() const { return error; }

Result<ArrayRef<expanders::OpRow>> Pipeline::userOps() {
  if (definitions)
    return definitions->rows();
  definitions.emplace();
  llvm::SmallDenseSet<StringRef> seen;
  auto add = [&](const Source &file) {
    return !seen.insert(file.text).second ||
           succeeded(definitions->add(nameInLocations(file), file.text, getContext()));
  };
  if (llvm::all_of(options.ops, add) && succeeded(definitions->finish()))
    return definitions->rows();
  definitions.reset();
  return firstError();
}

LogicalResult Pipeline::import() {
  Result<ArrayRef<expanders::OpRow>> rows = userOps();
  if (!rows)
    return failure();
  bool isBuilt = !source.ir.empty();
  bool isJson = !isBuilt && !imports::isMlir(source.text, source.name);
  module = isBuilt
               ? parseSourceString<ModuleOp>(source.ir, {getContext(), /*verifyAfterParse=*/false})
           : isJson ? readJson(source.text, getContext(), *rows)
                    : readMlir(source.text, getContext(), *rows);
  if (!module)
    return failure();
  function = cast<func::FuncOp>(module->getBody()->front());
  return isJson ? gk::verifyGraph(function) : success();
}

Status Pipeline::run(Stage stage) {
  if (!function && failed(import()))
    return firstError();
  return runOn(function, stage);
}

Status Pipeline::runOn(func::FuncOp graph, Stage stage) {
  if (stage == Stage::Gk)
    return Success();
  PassManager rewrites = PassManager::on<func::FuncOp>(getContext());
  addRewrites(rewrites);
  if (failed(rewrites.run(graph)))
    return firstError();
  if (stage == Stage::Expanded)
    return Success();

  // Like stages, tables are of no use to a caller that maps kernels back to its own ops.
  if (options.fuse && options.stages)
    targetFor(options).tabulateFunctions(graph.front());
  targetFor(options).packWeights(graph);
  if (!gk::parametersOf(graph).empty())
    prepared = splitOffPreparation(graph);
  auto plan = [&](func::FuncOp part, gk::Kernels &kernels) {
    PassManager passes = PassManager::on<func::FuncOp>(getContext());
    addPlanning(passes, options);
    passes.addPass(std::make_unique<KeepKernels>(kernels));
    // The passes after the fuser change little, so one verification serves them all.
    passes.enableVerifier(false);
    return failed(passes.run(part)) ? failure() : verify(part);
  };
  if (failed(plan(graph, planned)) || (prepared && failed(plan(*prepared, plannedOnce))))
    return firstError();
  return Success();
}

} // namespace opweld
