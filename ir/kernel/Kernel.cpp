#include "ir/kernel/Kernel.h"

using namespace mlir;

namespace opweld::gk {

static llvm::Expected<Stage> buildStage(const Target &target, StringRef name,
                                        ArrayRef<Operation *> computations, ValueRange stored) {
  const auto *named =
      llvm::find_if(target.schedulers(), [&](const Scheduler *one) { return one->name == name; });
  if (named == target.schedulers().end())
    return llvm::createStringError("the " + target.name() + " has no " + name + " schedule");
  llvm::Expected<Body> body = buildBody(computations, llvm::to_vector(stored));
  if (!body)
    return body.takeError();
  // A schedule that runs several kinds of body has a scheduler for each.
  for (const Scheduler *const &one : target.schedulers())
    if (one->name == name && one->accepts == body->kind())
      named = &one;
  llvm::Expected<Schedule> schedule = (*named)->schedule(*body);
  if (!schedule)
    return schedule.takeError();
  return Stage{*named, std::move(*body), std::move(*schedule)};
}

static llvm::Expected<Kernel> buildKernel(KernelOp op, const Target &target) {
  Kernel kernel{op};
  bool isStaged = op.getSchedule() == KernelOp::kStages;
  SmallVector<Operation *> computations;
  for (Operation &inner : *op.getBody()) {
    if (isComputation(&inner))
      computations.push_back(&inner);
    auto end = dyn_cast<StageOp>(inner);
    if (isStaged ? !end : !isa<YieldOp>(inner))
      continue;
    llvm::Expected<Stage> stage = buildStage(target, end ? end.getSchedule() : op.getSchedule(),
                                             std::exchange(computations, {}), inner.getOperands());
    if (!stage)
      return stage.takeError();
    if (isStaged && stage->scheduler != target.stageScheduler(stage->body.kind()))
      return llvm::createStringError("the " + stage->scheduler->name + " schedule runs no stage");
    llvm::append_range(stage->results, end ? end.getResults() : op.getResults());
    kernel.stages.push_back(std::move(*stage));
  }
  kernel.inputs = inputsOf(kernel.stages);
  kernel.stored = kernel.stages.front().results;
  if (!isStaged)
    return kernel;
  kernel.stored = llvm::to_vector<1>(op.getBody()->back().getOperands());
  if (llvm::Error error = findSharedRows(kernel.stages).moveInto(kernel.rows))
    return error;
  return kernel;
}

LogicalResult Kernels::update() {
  plannedFor = targetOf(function);
  if (!plannedFor)
    return failure();
  for (KernelOp op : function.getOps<KernelOp>()) {
    if (built.contains(op))
      continue;
    llvm::Expected<Kernel> kernel = buildKernel(op, *plannedFor);
    if (!kernel)
      return op.emitError() << "kernel " << op.getId()
                            << " cannot be scheduled: " << llvm::toString(kernel.takeError());
    built.try_emplace(op, std::move(*kernel));
  }
  return success();
}

} // namespace opweld::gk
