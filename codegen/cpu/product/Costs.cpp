#include "codegen/cpu/product/Costs.h"

#include "codegen/cpu/Scheduler.h"
#include "ir/kernel/LoopNests.h"
#include "ir/kernel/Traffic.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

llvm::Expected<Schedule> productLoops(const Body &body) {
  llvm::Expected<Schedule> loops = contractionLoops(body);
  if (loops && loops->inner.empty())
    std::swap(loops->inner, loops->outer);
  return loops;
}

double productNanoseconds(const Body &body, const Schedule &schedule) {
  Tiling tiling = chooseTiling(body, schedule, {.isSplit = schedule.hasCombiningStep()});
  Traffic traffic(body);
  // A line is read before it is written, and partial sums are read again.
  double written = 2 * estimate(traffic.written) + 3 * estimate(Partials(body, schedule).bytes);
  double time =
      nanosecondsFor(estimate(traffic.read) * tiling.readSlowdown, instructionsOf(tiling));
  return inTasks(time + nanosecondsFor(written, 0), tiling.tasks);
}

} // namespace opweld::codegen::cpu
