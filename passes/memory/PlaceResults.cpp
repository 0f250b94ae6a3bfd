#include "ir/Box.h"
#include "ir/InPlaceReads.h"
#include "ir/Updates.h"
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

SmallVector<Operation *> computationsOf(KernelOp kernel) {
  return llvm::filter_to_vector(llvm::make_pointer_range(*kernel.getBody()), isComputation);
}

/// For `value` and its earlier versions.
void setBufferOfVersions(Value value, BufferAttr buffer) {
  for (; value && isa<OpResult>(value); value = earlierVersion(value)) {
    auto kernel = value.getDefiningOp<KernelOp>();
    SmallVector<Attribute> buffers(kernel.getBuffersAttr().getValue());
    buffers[cast<OpResult>(value).getResultNumber()] = buffer;
    kernel.setBuffersAttr(ArrayAttr::get(kernel.getContext(), buffers));
  }
}

struct PlaceResultsPass : impl::PlaceResultsPassBase<PlaceResultsPass> {
  void runOnOperation() override {
    func::FuncOp graph = getOperation();
    auto &kernels = getAnalysis<Kernels>();
    if (failed(kernels.update()) || failed(prepare(graph)))
      return signalPassFailure();
    markAnalysesPreserved<Kernels>();

    Dependences dependences(graph);
    while (KernelOp blocked = addUpdates(kernels, dependences)) {
      updateACopy(kernels.target(), blocked);
      dependences = Dependences(graph);
    }
    Attribute workspace = BufferAttr::get(&getContext(), BufferKind::Workspace, 0);
    for (KernelOp kernel : graph.getOps<KernelOp>()) {
      SmallVector<Attribute> buffers(kernel.getNumResults(), workspace);
      kernel.setBuffersAttr(ArrayAttr::get(&getContext(), buffers));
    }

    for (auto [result, buffer] :
         llvm::zip(returnOf(graph)->getOpOperands(), resultBuffers(graph))) {
      if (!needsStoring(graph, result.get(), buffer))
        continue;
      auto source = dyn_cast<OpResult>(stripReshapes(result.get()));
      if (!source || bufferOf(source) != workspace) {
        graph.emitError() << "result " << result.getOperandNumber() << " has no kernel of its own";
        return signalPassFailure();
      }
      if (buffer.getKind() != BufferKind::Input || isa<BlockArgument>(firstVersion(source))) {
        setBufferOfVersions(source, buffer);
        continue;
      }
      auto kernel = cast<KernelOp>(source.getOwner());
      Value argument = graph.getArgument(buffer.getPosition().constant());
      if (earlierVersion(source)) {
        updateThroughCopy(kernels.target(), result, buffer, "it updates a copy of the input");
      } else if (!canOverwrite(kernels[kernel], source, argument)) {
        updateThroughCopy(kernels.target(), result, buffer,
                          "it would overwrite elements of an input that it still has to read");
      } else if (dependences.isReadAfter(kernel, argument)) {
        updateThroughCopy(kernels.target(), result, buffer,
                          "a later kernel reads the old value of the updated input");
      } else {
        setBufferOfVersions(source, buffer);
        dependences.addUpdate(kernel, argument);
      }
    }
  }

  LogicalResult prepare(func::FuncOp graph) {
    lastId = 0;
    for (KernelOp kernel : graph.getOps<KernelOp>()) {
      kernel.removeBuffersAttr();
      lastId = std::max<int64_t>(lastId, kernel.getId());
      if (Value target = earlierVersion(kernel.getResult(0));
          target && target.getParentBlock() != &graph.front())
        return kernel.emitOpError("must update a tensor in memory, or a reshape of one");
    }
    return success();
  }

  /// Lets each update wait for the readers of its target. Gives the first that cannot take its
  /// target's memory, if any.
  static KernelOp addUpdates(const Kernels &kernels, Dependences &dependences) {
    func::FuncOp graph = kernels.graph();
    DenseSet<Value> inPlace = versionsOfInputs(graph);
    DenseSet<Value> taken(llvm::from_range,
                          llvm::map_range(returnOf(graph).getOperands(), stripReshapes));
    for (KernelOp kernel : graph.getOps<KernelOp>()) {
      Value target = earlierVersion(kernel.getResult(0));
      if (!target)
        continue;
      bool isFree = inPlace.contains(kernel.getResult(0)) ||
                    (target.getDefiningOp<KernelOp>() && !inPlace.contains(target));
      if (!isFree || !taken.insert(target).second || readsWhatItReplaces(computationsOf(kernel)) ||
          dependences.isReadAfter(kernel, target))
        return kernel;
      dependences.addUpdate(kernel, target);
    }
    return {};
  }

  /// A new kernel before `user`, which copies `value`: a tensor in memory, or a reshape of one.
  KernelOp copy(const Target &target, Value value, KernelOp cause, Operation *user,
                StringRef reason) {
    Type type = value.getType();
    ImplicitLocOpBuilder b(cause.getLoc(), user);
    auto kernel = KernelOp::create(b, type, ++lastId, "",
                                   b.getArrayAttr(b.getAttr<CutAttr>(cause.getId(), reason)),
                                   nullptr, nullptr, nullptr);
    b.setInsertionPointToEnd(&kernel.getRegion().emplaceBlock());
    // Each reshape may rest on a run-time check of its own, and checks do not chain.
    Value source = stripReshapes(value);
    for (Operation *reshape : viewsBefore<ReshapeOp>(value))
      source = ReshapeOp::create(b, reshape->getResult(0).getType(), source);
    Value copied = MapOp::create(b, type, MapKind::Copy, source);
    YieldOp::create(b, copied);
    // Every target can copy what one of its kernels has stored.
    kernel.setSchedule(
        llvm::cantFail(plan(target, copied.getDefiningOp(), copied)).scheduler->name);
    return kernel;
  }

  void updateACopy(const Target &target, KernelOp kernel) {
    auto update = kernel.getBody()->back().getOperand(0).getDefiningOp<UpdateOp>();
    KernelOp copier = copy(target, update.getTarget(), kernel, kernel,
                           "the old value of the updated tensor is still needed");
    update.getTargetMutable().set(copier.getResult(0));
    eraseDeadOps(*kernel.getBody());
  }

  /// Nothing waits for the new kernel, so it can always wait for the readers of its buffer.
  void updateThroughCopy(const Target &target, OpOperand &result, BufferAttr buffer,
                         StringRef reason) {
    Value source = stripReshapes(result.get());
    KernelOp copier =
        copy(target, result.get(), source.getDefiningOp<KernelOp>(), result.getOwner(), reason);
    copier.setBuffersAttr(ArrayAttr::get(&getContext(), buffer));
    result.set(copier.getResult(0));
  }

  int64_t lastId = 0;
};

} // namespace
} // namespace opweld
