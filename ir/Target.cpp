#include "ir/Target.h"

#include "ir/Graph.h"
#include "ir/kernel/LoopNests.h"

using namespace mlir;

namespace opweld::gk {

llvm::Expected<Schedule> Scheduler::schedule(const Body &body) const {
  if (llvm::Error error = checkStores(body))
    return error;
  if (body.kind() != accepts)
    return llvm::createStringError("its reductions do not suit the " + name + " schedule");
  llvm::Expected<Schedule> loops = arrange(body);
  if (!loops)
    return loops;
  if (llvm::Error error = checkCombiningStep(body, *loops))
    return error;
  return loops;
}

const Target *targetOf(func::FuncOp graph) {
  auto name = graph->getAttrOfType<StringAttr>(kTargetAttr);
  ArrayRef<const Target *> targets = graph.getContext()->getLoadedDialect<GkDialect>()->targets;
  for (const Target *target : targets)
    if (!name || name == target->name())
      return target;
  graph.emitError() << "unknown target " << name << "; the targets are "
                    << llvm::map_to_vector(targets, [](const Target *one) { return one->name(); });
  return nullptr;
}

} // namespace opweld::gk
