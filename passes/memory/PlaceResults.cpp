#include "ir/kernel/Kernel.h"
#include "passes/Passes.h"
#include "passes/fuse/Plan.h"
#include "passes/memory/Dependences.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
#define GEN_PASS_DEF_PLACERESULTSPASS
#include "passes/Passes.h.inc"

namespace {

bool canOverwrite(const Kernel &kernel, OpResult result, Value argument) {
  if (kernel.stages.size() > 1)
    return !llvm::is_contained(kernel.inputs, argument);
  return loadsWhereItStores(kernel.stages.front().body, result.getResultNumber(), argument);
}

void setBuffer(OpResult result, BufferAttr buffer) {
  auto kernel = cast<KernelOp>(result.getOwner());
  SmallVector<Attribute> buffers(kernel.getBuffersAttr().getValue());
  buffers[result.getResultNumber()] = buffer;
  kernel.setBuffersAttr(ArrayAttr::get(kernel.getContext(), buffers));
}

/// Nothing waits for the new kernel, so it can always wait for the readers of its buffer.
void updateThroughCopy(const Target &target, OpOperand &result, BufferAttr buffer, int64_t id,
                       StringRef reason) {
  Value source = stripReshapes(result.get());
  auto producer = source.getDefiningOp<KernelOp>();
  ImplicitLocOpBuilder b(producer.getLoc(), result.getOwner());
  Type type = result.get().getType();
  auto kernel = KernelOp::create(
      b, type, id, "", b.getArrayAttr(CutAttr::get(b.getContext(), producer.getId(), reason)),
      b.getArrayAttr(buffer), nullptr, nullptr);
  b.setInsertionPointToEnd(&kernel.getRegion().emplaceBlock());
  if (source.getType() != type)
    source = ReshapeOp::create(b, type, source);
  Value copy = MapOp::create(b, type, MapKind::Copy, source);
  YieldOp::create(b, copy);
  // Every target can copy what one of its kernels has stored.
  kernel.setSchedule(llvm::cantFail(plan(target, copy.getDefiningOp(), copy)).scheduler->name);
  result.set(kernel.getResult(0));
}

struct PlaceResultsPass : impl::PlaceResultsPassBase<PlaceResultsPass> {
  void runOnOperation() override {
    func::FuncOp graph = getOperation();
    auto &kernels = getAnalysis<Kernels>();
    if (failed(kernels.update()))
      return signalPassFailure();
    markAnalysesPreserved<Kernels>();
    int64_t lastId = 0;
    Attribute workspace = BufferAttr::get(&getContext(), BufferKind::Workspace, 0);
    for (KernelOp kernel : graph.getOps<KernelOp>()) {
      SmallVector<Attribute> buffers(kernel.getNumResults(), workspace);
      kernel.setBuffersAttr(ArrayAttr::get(&getContext(), buffers));
      lastId = std::max<int64_t>(lastId, kernel.getId());
    }

    Dependences dependences(graph);
    for (auto [result, buffer] :
         llvm::zip(returnOf(graph)->getOpOperands(), resultBuffers(graph))) {
      if (!needsStoring(graph, result.get(), buffer))
        continue;
      auto source = dyn_cast<OpResult>(stripReshapes(result.get()));
      if (!source || bufferOf(source) != workspace) {
        graph.emitError() << "result " << result.getOperandNumber() << " has no kernel of its own";
        return signalPassFailure();
      }
      if (buffer.getKind() == BufferKind::Output) {
        setBuffer(source, buffer);
        continue;
      }
      auto kernel = cast<KernelOp>(source.getOwner());
      Value argument = graph.getArgument(buffer.getPosition().constant());
      if (!canOverwrite(kernels[kernel], source, argument)) {
        updateThroughCopy(kernels.target(), result, buffer, ++lastId,
                          "it would overwrite elements of an input that it still has to read");
      } else if (dependences.isReadAfter(kernel, argument)) {
        updateThroughCopy(kernels.target(), result, buffer, ++lastId,
                          "a later kernel reads the old value of the updated input");
      } else {
        setBuffer(source, buffer);
        dependences.addUpdate(kernel, argument);
      }
    }
  }
};

} // namespace
} // namespace opweld
