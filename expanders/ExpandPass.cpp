#include "expanders/ElementTypes.h"
#include "expanders/Expand.h"
#include "expanders/OpTable.h"
#include "expanders/Passes.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace opweld {

#define GEN_PASS_DEF_EXPANDPASS
#include "expanders/Passes.h.inc"

namespace {

using namespace expanders;

Request requestOf(TensorBuilder &builder, gk::CompositeOp op) {
  Request request{.settings = op.getSettingsAttr(), .declaresUpdates = true};
  for (Value input : op.getInputs())
    request.inputs.emplace_back(builder, input);
  if (ArrayAttr formats = op.getFormatsAttr())
    llvm::append_range(request.formats, formats.getAsValueRange<StringAttr>());
  else
    request.formats.assign(request.inputs.size(), kDefaultFormat);
  for (Value output : op.getOutputs()) {
    Shape shape = gk::shapeOf(output);
    request.outputs.push_back({gk::elementOf(output), {shape.begin(), shape.end()}});
  }
  return request;
}

LogicalResult replace(TensorBuilder &builder, gk::CompositeOp op) {
  const OpRow *row = findOp(op.getCallee(), OpKind::Composite);
  if (!row)
    return emitError(op.getLoc(), whyUnsupported(op.getCallee()));
  if (op.getOutputs().empty())
    return emitError(op.getLoc(), "it needs at least one output");
  builder.ops.setInsertionPoint(op);
  builder.location = op.getLoc();
  Request request = requestOf(builder, op);
  Results results = expand(builder, *row, request).all();

  SmallVector<Value> values;
  for (auto [x, declared] : llvm::zip(results, request.outputs)) {
    if (!builder.failed() && x.element() != declared.element)
      builder.fail("result {0} is {1}, but must be {2}", values.size(), nameOf(declared.element),
                   nameOf(x.element()));
    values.push_back(conform(x, declared, "result " + Twine(values.size())).value());
  }
  if (builder.failed())
    return builder.report();
  op.replaceAllUsesWith(values);
  op.erase();
  return success();
}

struct ExpandPass : impl::ExpandPassBase<ExpandPass> {
  void runOnOperation() override {
    TensorBuilder builder(&getContext());
    for (auto op : llvm::make_early_inc_range(getOperation().getOps<gk::CompositeOp>()))
      if (failed(replace(builder, op)))
        return signalPassFailure();
    builder.symbols.recordChecks(getOperation());
  }
};

} // namespace

void registerExpanderPasses() {
  registerPass([] { return createExpandPass(); });
}

} // namespace opweld
