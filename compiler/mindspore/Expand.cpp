#include "compiler/mindspore/Expand.h"

#include "compiler/driver/Pipeline.h"
#include "compiler/import/json/JsonReader.h"
#include "compiler/import/mlir/MlirText.h"
#include "compiler/mindspore/JsonWriter.h"
#include "compiler/mindspore/PrimitiveGraph.h"
#include "expanders/Passes.h"
#include "ir/Graph.h"
#include "ir/Unsupported.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace opweld::mindspore {
namespace {

using expanders::OpRow;

func::FuncOp graphOf(ModuleOp module) { return cast<func::FuncOp>(module.getBody()->front()); }

/// The graph of `description` in primitives, or null after an error diagnostic.
OwningOpRef<ModuleOp> importExpanded(const imports::Description &description,
                                     MLIRContext *context) {
  OwningOpRef<ModuleOp> module = importDescription(description, context);
  PassManager passes = PassManager::on<func::FuncOp>(context);
  passes.addPass(createExpandPass());
  return module && succeeded(passes.run(graphOf(*module))) ? std::move(module) : nullptr;
}

/// What a graph demands of the sizes in a call.
struct SizeRules {
  explicit SizeRules(func::FuncOp graph) {
    for (Value argument : graph.getArguments())
      llvm::copy_if(gk::shapeOf(argument), std::back_inserter(inputSizes),
                    [](const gk::Size &size) { return !size.isConstant(); });
    if (auto pairs = graph->getAttrOfType<gk::SizesAttr>(gk::kEqualAttr))
      for (size_t k = 0; k + 1 < pairs.getValues().size(); k += 2)
        zeros.push_back(pairs.getValues()[k] - pairs.getValues()[k + 1]);
  }

  bool areTrivial() const {
    return zeros.empty() &&
           llvm::all_of(inputSizes, [](const gk::Size &size) { return size.asSymbol(); });
  }
  bool include(const SizeRules &other) const {
    return inputSizes == other.inputSizes && llvm::all_of(other.zeros, [&](const gk::Size &zero) {
             return llvm::is_contained(zeros, zero) || llvm::is_contained(zeros, 0 - zero);
           });
  }

  gk::Shape inputSizes;
  gk::Shape zeros;
};

/// JSON has no assertion, so a rule lasts only if the shapes or primitives of `answer` imply it.
bool keepsRules(StringRef answer, func::FuncOp graph) {
  SizeRules rules(graph);
  if (rules.areTrivial())
    return true;
  MLIRContext *context = graph.getContext();
  ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
  FailureOr<imports::Description> read = imports::parseDescription(answer, context, {});
  OwningOpRef<ModuleOp> module = succeeded(read) ? importExpanded(*read, context) : nullptr;
  return module && SizeRules(graphOf(*module)).include(rules);
}

} // namespace

Result<std::string> expand(const Source &source, const CompileOptions &options) {
  if (imports::isMlir(source.text, source.name))
    return Error{source.name + ": found MLIR, expected a single op in JSON; "
                               "compile --emit expanded shows any graph in primitives",
                 Error::Kind::Unsupported};
  Pipeline pipeline(source, options);
  Result<ArrayRef<OpRow>> rows = pipeline.userOps();
  if (!rows)
    return rows.error();
  MLIRContext *context = pipeline.getContext();
  FailureOr<imports::Description> request = imports::parseDescription(source.text, context, *rows);
  if (failed(request))
    return pipeline.firstError();
  if (!request->isSingleOp)
    return Error{source.name + ": found a fused graph, expected a single op to expand"};
  // The content of a placeholder is unspecified, so it may as well be the result.
  request->ops.front().isFake = false;
  OwningOpRef<ModuleOp> module = importExpanded(*request, context);
  if (!module)
    return pipeline.firstError();
  FailureOr<imports::Description> answer = describeExpansion(*request, graphOf(*module));
  if (failed(answer))
    return pipeline.firstError();
  std::string text = writeJson(*answer);
  const imports::OpEntry &op = request->ops.front();
  if (op.row->kind == expanders::OpKind::User && !keepsRules(text, graphOf(*module))) {
    gk::emitUnsupported(op.location) << "it compiles, but cannot be expanded: each call must check "
                                        "its run-time sizes, and the format has no assertion";
    return pipeline.firstError();
  }
  return text;
}

} // namespace opweld::mindspore
