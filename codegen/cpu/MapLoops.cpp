// Map: a task is a piece of one run of the inner loop.

#include "codegen/cpu/Schedules.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/VectorLoop.h"

using namespace opweld::gk;

namespace opweld::codegen::cpu {

Size emitMapLoops(Emitter &e) {
  const Schedule &schedule = e.schedule;
  llvm::SmallVector<unsigned> stores = e.body.storesOver(e.body.allAxes());
  llvm::SmallVector<NodeId> roots = e.body.valuesOf(stores);
  Size pieces = ceilDiv(e.body.extentOf(schedule.inner), kElementsPerTask);
  Size tasks = e.body.extentOf(schedule.outer) * pieces;
  e.forTasks(tasks, [&](const Int &task) {
    if (schedule.inner.empty())
      return e.store(stores);
    auto [outer, piece] = e.divide(task, schedule.outer, pieces);
    e.enter(schedule.outer, outer);
    e.hoist(roots);
    forVectors(e, Range::piece(piece, kElementsPerTask, e.extent(schedule.inner)), stores, [&] {
      prefetchAhead(e, kPrefetchDistanceBytes);
      e.store(stores);
    });
  });
  return tasks;
}

} // namespace opweld::codegen::cpu
