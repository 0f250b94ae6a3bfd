#include "ir/kernel/Kernel.h"

using namespace mlir;

namespace opweld::gk {

static llvm::Expected<Stage> buildStage(KernelOp op, const Target &target) {
  const auto *named = llvm::find_if(
      target.schedulers(), [&](const Scheduler *one) { return one->name == op.getSchedule(); });
  if (named == target.schedulers().end())
    return llvm::createStringError("the " + target.name() + " has no " + op.getSchedule() +
                                   " schedule");
  SmallVector<Operation *> computations;
  for (Operation &inner : *op.getBody())
    if (isComputation(&inner))
      computations.push_back(&inner);
  llvm::Expected<Body> body =
      buildBody(computations, llvm::to_vector(op.getBody()->back().getOperands()));
  if (!body)
    return body.takeError();
  llvm::Expected<Schedule> schedule = (*named)->schedule(*body);
  if (!schedule)
    return schedule.takeError();
  return Stage{*named, std::move(*body), std::move(*schedule)};
}

LogicalResult Kernels::update() {
  plannedFor = targetOf(function);
  if (!plannedFor)
    return failure();
  for (KernelOp op : function.getOps<KernelOp>()) {
    if (built.contains(op))
      continue;
    llvm::Expected<Stage> stage = buildStage(op, *plannedFor);
    if (!stage)
      return op.emitError() << "kernel " << op.getId()
                            << " cannot be scheduled: " << llvm::toString(stage.takeError());
    built.try_emplace(op, Kernel{op}).first->second.stages.push_back(std::move(*stage));
  }
  return success();
}

} // namespace opweld::gk
