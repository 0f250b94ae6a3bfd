// What the compiler says about single ops: their reference and their expansions.

#include "compiler/driver/Compiler.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/formats/JsonReader.h"
#include "compiler/formats/JsonWriter.h"
#include "compiler/formats/PrimitiveGraph.h"
#include "expanders/OpReference.h"
#include "expanders/OpTable.h"
#include "expanders/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace opweld {

Result<std::string> expand(const Source &source, const CompileOptions &options) {
  Pipeline pipeline(source, options);
  MLIRContext *context = pipeline.getContext();
  FailureOr<formats::Description> request = formats::parseDescription(source.text, context);
  if (failed(request))
    return pipeline.firstError();
  if (!request->isSingleOp)
    return Error{source.name + ": found a fused graph, expected a single op to expand"};
  // The content of a placeholder is unspecified, so it may as well be the result.
  request->ops.front().isFake = false;
  OwningOpRef<ModuleOp> module = importDescription(*request, context);
  if (!module)
    return pipeline.firstError();

  auto graph = cast<func::FuncOp>(module->getBody()->front());
  PassManager passes = PassManager::on<func::FuncOp>(context);
  passes.addPass(createExpandPass());
  if (failed(passes.run(graph)))
    return pipeline.firstError();
  FailureOr<formats::Description> answer = formats::describeExpansion(*request, graph);
  if (failed(answer))
    return pipeline.firstError();
  return formats::writeJson(*answer);
}

Status checkOps(const CompileOptions &options) {
  if (!options.ops.empty())
    return Error{"users' ops are not supported", Error::Kind::Unsupported};
  return Success();
}

bool hasOp(const std::string &name, const CompileOptions &) {
  return expanders::findOp(name, expanders::OpKind::Composite) != nullptr;
}

std::vector<std::string> expandableOps(const CompileOptions &) {
  return expanders::expandableNames();
}

std::string listOps(const CompileOptions &) { return expanders::listOps(); }

std::string opReference(const CompileOptions &) { return expanders::opReference(); }

Result<std::string> describeOp(const std::string &name, const CompileOptions &) {
  std::string text = expanders::describeOp(name);
  if (text.empty())
    return Error{expanders::whyUnsupported(name), Error::Kind::Unsupported};
  return text;
}

} // namespace opweld
