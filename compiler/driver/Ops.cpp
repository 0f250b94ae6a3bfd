// What the compiler says about single ops: their reference and their expansions.

#include "compiler/driver/Compiler.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/formats/JsonReader.h"
#include "compiler/formats/JsonWriter.h"
#include "compiler/formats/MlirText.h"
#include "compiler/formats/PrimitiveGraph.h"
#include "expanders/OpReference.h"
#include "expanders/OpTable.h"
#include "expanders/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace opweld {
namespace {

using expanders::OpRow;

/// Asks `question` about the users' ops, or about none if they cannot be read.
template <typename Question>
auto withUserOps(const CompileOptions &options, Question question) {
  if (options.ops.empty())
    return question({});
  Source none;
  Pipeline pipeline(none, options);
  Result<ArrayRef<OpRow>> rows = pipeline.userOps();
  return question(rows ? *rows : ArrayRef<OpRow>());
}

} // namespace

Result<std::string> expand(const Source &source, const CompileOptions &options) {
  if (formats::isMlir(source.text, source.name))
    return Error{source.name + ": found MLIR, expected a single op in JSON; "
                               "compile --emit expanded shows any graph in primitives",
                 Error::Kind::Unsupported};
  Pipeline pipeline(source, options);
  Result<ArrayRef<OpRow>> rows = pipeline.userOps();
  if (!rows)
    return rows.error();
  MLIRContext *context = pipeline.getContext();
  FailureOr<formats::Description> request = formats::parseDescription(source.text, context, *rows);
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
  Source none;
  Result<ArrayRef<OpRow>> rows = Pipeline(none, options).userOps();
  return rows ? Status(Success()) : rows.error();
}

bool hasOp(const std::string &name, const CompileOptions &options) {
  return withUserOps(options, [&](ArrayRef<OpRow> rows) {
    return expanders::findOp(name, expanders::OpKind::Composite, rows) != nullptr;
  });
}

std::vector<std::string> expandableOps(const CompileOptions &options) {
  return withUserOps(options, expanders::expandableNames);
}

std::string listOps(const CompileOptions &options) {
  return withUserOps(options, expanders::listOps);
}

std::string opReference(const CompileOptions &options) {
  return withUserOps(options, expanders::opReference);
}

Result<std::string> describeOp(const std::string &name, const CompileOptions &options) {
  Source none;
  Pipeline pipeline(none, options);
  Result<ArrayRef<OpRow>> rows = pipeline.userOps();
  if (!rows)
    return rows.error();
  std::string text = expanders::describeOp(name, *rows);
  if (text.empty())
    return Error{expanders::whyUnsupported(name, *rows), Error::Kind::Unsupported};
  return text;
}

} // namespace opweld
