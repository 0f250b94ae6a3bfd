#include "ir/kernel/Kernel.h"
#include "passes/Passes.h"
#include "passes/memory/Dependences.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
#define GEN_PASS_DEF_ASSIGNLAUNCHESPASS
#include "passes/Passes.h.inc"

namespace {

/// The kernels, each after all that it waits for. Some are missing if they wait in a cycle.
std::vector<KernelOp> inOrder(func::FuncOp graph, const Dependences &dependences) {
  DenseMap<Operation *, unsigned> waits;
  for (KernelOp kernel : graph.getOps<KernelOp>())
    for (KernelOp successor : dependences.successorsOf(kernel))
      ++waits[successor];
  std::vector<KernelOp> order;
  for (KernelOp kernel : graph.getOps<KernelOp>())
    if (!waits.contains(kernel))
      order.push_back(kernel);
  for (size_t next = 0; next < order.size(); ++next)
    for (KernelOp successor : dependences.successorsOf(order[next]))
      if (--waits[successor] == 0)
        order.push_back(successor);
  return order;
}

/// Whether it makes a large intermediate of arguments alone, such as a reordered copy of weights.
/// If all of those ran first, the workspace would hold them at once, and the caches none.
bool isBetterLate(const Kernel &kernel) {
  constexpr int64_t kLargeBytes = 64 << 10;
  auto isArgument = [](Value input) { return !stripViews(input).getDefiningOp<KernelOp>(); };
  auto isIntermediate = [](OpResult result) {
    return bufferOf(result).getKind() == BufferKind::Workspace;
  };
  auto isLarge = [](Value result) { return byteCount(result).estimate() >= kLargeBytes; };
  return kernel.op.getBuffers() && llvm::all_of(kernel.inputs, isArgument) &&
         llvm::all_of(kernel.op->getOpResults(), isIntermediate) &&
         llvm::any_of(kernel.op.getResults(), isLarge);
}

/// Moves it up to the first kernel that waits for it.
void delay(const Kernel &kernel, ArrayRef<KernelOp> successors) {
  auto launches = llvm::map_range(successors, [](KernelOp next) { return *next.getLaunch(); });
  if (!successors.empty())
    kernel.op.setLaunch(*llvm::min_element(launches) - 1 - kernel.hasCombiningStep());
}

struct AssignLaunchesPass : impl::AssignLaunchesPassBase<AssignLaunchesPass> {
  using AssignLaunchesPassBase::AssignLaunchesPassBase;

  void runOnOperation() override {
    func::FuncOp graph = getOperation();
    auto &kernels = getAnalysis<Kernels>();
    if (failed(kernels.update()))
      return signalPassFailure();
    markAnalysesPreserved<Kernels>();
    Dependences dependences(graph);
    std::vector<KernelOp> order = inOrder(graph, dependences);
    if (order.size() != llvm::range_size(graph.getOps<KernelOp>())) {
      graph.emitError("kernels that update inputs in place wait for each other");
      return signalPassFailure();
    }

    DenseMap<Operation *, int64_t> earliest;
    int64_t end = 0;
    for (KernelOp kernel : order) {
      int64_t launch = share ? earliest.lookup(kernel) : end;
      kernel.setLaunch(launch);
      end = kernels[kernel].lastLaunch() + 1;
      for (KernelOp successor : dependences.successorsOf(kernel))
        earliest[successor] = std::max(earliest[successor], end);
    }
    for (KernelOp kernel : llvm::reverse(order))
      if (share && isBetterLate(kernels[kernel]))
        delay(kernels[kernel], dependences.successorsOf(kernel));

    llvm::sort(order, [](KernelOp a, KernelOp b) {
      return std::pair(a.getLaunch(), a.getId()) < std::pair(b.getLaunch(), b.getId());
    });
    Operation *terminator = graph.front().getTerminator();
    SmallVector<Operation *> views;
    for (Operation &op : graph.front())
      if (isView(&op) && stripViews(op.getResult(0)).getDefiningOp<KernelOp>())
        views.push_back(&op);
    for (KernelOp kernel : order)
      kernel->moveBefore(terminator);
    for (Operation *view : llvm::reverse(views))
      view->moveAfter(stripViews(view->getResult(0)).getDefiningOp());
  }
};

} // namespace
} // namespace opweld
