#include "compiler/driver/Trace.h"

#include "compiler/driver/Pipeline.h"
#include "compiler/import/Weights.h"
#include "compiler/reference/Evaluator.h"
#include "expanders/Passes.h"
#include "ir/Parameters.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

/// Stops short of simplifying, so that the rewrites are checked too.
Result<SmallVector<Value>> expandToComputations(Pipeline &pipeline) {
  if (Status status = pipeline.run(Stage::Gk); !status)
    return status.error();
  PassManager passes = PassManager::on<func::FuncOp>(pipeline.getContext());
  passes.addPass(createExpandPass());
  if (failed(passes.run(pipeline.graph())))
    return pipeline.firstError();
  eraseDeadOps(pipeline.graph().front());
  SmallVector<Value> computed;
  for (Operation &op : pipeline.graph().front())
    if (isComputation(&op))
      computed.push_back(op.getResult(0));
  return computed;
}

std::string describe(const reference::Difference &difference, const Twine &tensor) {
  SmallVector<Size> coordinates(difference.coordinates.begin(), difference.coordinates.end());
  return ("element " + toString(coordinates) + " of " + tensor + " is " + difference.found).str();
}

LogicalResult checkOps(ArrayRef<Value> computed, const reference::Tensors &tensors) {
  for (Value value : computed) {
    Operation *op = value.getDefiningOp();
    std::optional<reference::Difference> difference = reference::checkOp(op, tensors);
    if (!difference)
      continue;
    std::string name = op->getName().getStringRef().str();
    if (auto map = dyn_cast<MapOp>(op))
      name += " " + stringifyMapKind(map.getKind()).str();
    return emitError(op->getLoc())
           << describe(*difference, "its " + name) << ", but float64 gives " << difference->expected
           << (difference->operands.empty() ? "" : " for ")
           << llvm::join(difference->operands, " and ");
  }
  return success();
}

/// Takes the results in the order of the ops that make them.
LogicalResult checkResults(func::FuncOp graph, const reference::Tensors &tensors,
                           const TracedRun &run) {
  DenseMap<Operation *, SmallVector<std::pair<Value, BufferAttr>, 1>> resultsOf;
  for (auto [value, buffer] : llvm::zip(returnOf(graph).getOperands(), resultBuffers(graph))) {
    Operation *maker = value.getDefiningOp();
    if (buffer && buffer.getKind() != BufferKind::Workspace)
      resultsOf[maker ? maker : returnOf(graph)].emplace_back(value, buffer);
  }
  for (Operation &op : graph.front())
    for (auto [value, buffer] : resultsOf.lookup(&op)) {
      int64_t number = buffer.getPosition().constant();
      bool isUpdate = buffer.getKind() == BufferKind::Input;
      const void *found = (isUpdate ? run.updatedInputs : run.outputs)[number];
      if (auto difference = reference::compareBits(found, tensors[value]))
        return emitError(op.getLoc())
               << describe(*difference, (isUpdate ? "input " : "output ") + Twine(number))
               << ", but " << difference->expected << " when each op runs alone";
    }
  return success();
}

} // namespace

Result<ModuleImage> compileTrace(const Source &source, const CompileOptions &options) {
  Pipeline pipeline(source, options);
  Result<SmallVector<Value>> computed = expandToComputations(pipeline);
  if (!computed)
    return computed.error();
  func::FuncOp graph = pipeline.graph();
  returnOf(graph)->setOperands(*computed);
  graph.removeResAttrsAttr();
  graph.setFunctionType(FunctionType::get(graph.getContext(), graph.getArgumentTypes(),
                                          ValueRange(*computed).getTypes()));
  Source trace{.name = source.name + " (op by op)", .weights = source.weights};
  llvm::raw_string_ostream(trace.text) << *graph;
  return compile(trace,
                 {.target = options.target, .archs = options.archs, .fuse = false, .cache = "off"});
}

Status checkTrace(const Source &source, const CompileOptions &options, const TracedRun &run) {
  Pipeline pipeline(source, options);
  Result<SmallVector<Value>> computed = expandToComputations(pipeline);
  if (!computed)
    return computed.error();
  reference::Tensors tensors({run.symbols.data(), run.symbols.size()});
  for (auto [argument, data] : llvm::zip_equal(inputsOf(pipeline.graph()), run.inputs))
    tensors.place(argument, data);
  Result<SharedBytes> weights = source.weights ? source.weights->bytes() : SharedBytes();
  if (!weights)
    return weights.error();
  for (auto [number, parameter] : llvm::enumerate(parametersOf(pipeline.graph())))
    tensors.place(parameter,
                  weights->view().data() + source.weights->table.parameters[number].offset);
  for (auto [value, data] : llvm::zip_equal(*computed, run.traceOutputs))
    tensors.place(value, data);
  if (failed(checkOps(*computed, tensors)) || failed(checkResults(pipeline.graph(), tensors, run)))
    return Error{pipeline.firstError().message, Error::Kind::Internal};
  return Success{};
}

} // namespace opweld
