#include "expanders/Expand.h"
#include "expanders/OpTable.h"
#include "expanders/Passes.h"
#include "ir/Unsupported.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace opweld {

#define GEN_PASS_DEF_EXPANDPASS
#include "expanders/Passes.h.inc"

namespace {

using namespace expanders;

LogicalResult replace(TensorBuilder &builder, gk::CompositeOp op) {
  const OpRow *row = findOp(op.getCallee(), OpKind::Composite);
  if (!row)
    return gk::emitUnsupported(op.getLoc()) << whyUnsupported(op.getCallee());
  return replaceComposite(builder, *row, op);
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
