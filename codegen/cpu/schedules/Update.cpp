// Update: a task is a piece of the inner loop at one point of the outer one. It goes along the
// middle loop in order, so of equal indices the last counts.

#include "codegen/cpu/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

void storePiece(Emitter &e, const Int &piece) {
  const Store &store = e.body.stores.front();
  auto storeAll = [&] {
    Emitter::Scope scope(e);
    e.hoist(store.value);
    forVectors(e, Range::piece(piece, kElementsPerTask, e.extent(e.schedule.inner)), ValueRange(),
               [&](ValueRange) {
                 e.store(0U);
                 return Values();
               });
  };
  if (!store.index.guard)
    return storeAll();
  Value isInside = arith::ExtUIOp::create(e.b, e.b.getI64Type(), e.value(*store.index.guard));
  ifPositive(e.b, Int(e.b, isInside), storeAll);
}

struct UpdateScheduler final : CpuScheduler {
  constexpr UpdateScheduler() : CpuScheduler("update", BodyKind::Update) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return updateLoops(body); }

  Size emit(Emitter &e) const override {
    const Schedule &schedule = e.schedule;
    Size pieces = ceilDiv(e.body.extentOf(schedule.inner), kElementsPerTask);
    Size tasks = e.body.extentOf(schedule.outer) * pieces;
    e.forTasks(tasks, [&](const Int &task) {
      auto [outer, piece] = e.divide(task, schedule.outer, pieces);
      e.enter(schedule.outer, outer);
      forRange(e.b, {0, e.extent(schedule.middle)}, 1, [&](const Int &position) {
        Emitter::Scope scope(e);
        if (!schedule.middle.empty())
          e.enter(schedule.middle, position);
        storePiece(e, piece);
      });
    });
    return tasks;
  }
};

} // namespace

constexpr const CpuScheduler &kUpdate = UpdateScheduler();

} // namespace opweld::codegen::cpu
