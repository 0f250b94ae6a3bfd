// Transposed strip: columns that each lie along memory, as where a sum keeps a last axis of size 1.
// A task is a vector of columns, whose operands are transposed on their way.

#include "codegen/cpu/product/VectorSide.h"
#include "codegen/cpu/reduce/RowBlocks.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

SmallVector<VectorReading> readingsOf(const Body &body, const Schedule &schedule) {
  return llvm::map_to_vector(body.reductions(), [&](NodeId id) {
    return VectorReading::of(body, body.nodes[id].operands.front(), schedule.inner, schedule.middle,
                             /*withRuns=*/false);
  });
}

struct TransposedStripScheduler final : CpuScheduler {
  constexpr TransposedStripScheduler() : CpuScheduler("transposed_strip", BodyKind::Columns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    llvm::Expected<Schedule> loops = reductionLoops(body, Deferred::None);
    if (!loops)
      return loops;
    std::swap(loops->outer, loops->inner);
    const ReductionAxes &axes = body.axesOfReduction(body.reductions().front());
    if (loops->inner.empty() || axes.all.back() != axes.reduced.back())
      return llvm::createStringError("its columns do not lie along memory");
    if (sweepCount(body, *loops) > 1 || !body.storesOver(body.allAxes()).empty())
      return llvm::createStringError("it does more than reduce");
    return loops;
  }

  Workload workload(const Body &body, const Schedule &schedule, double) const override {
    return {.slices = estimate(ceilDiv(body.extentOf(schedule.inner), kLanes)),
            .mayOutgrowItsTasks = !body.extentOf(schedule.middle).isConstant()};
  }

  double ungroupedInstructions(const Body &body, const Schedule &schedule) const override {
    double perStep = 0;
    for (const VectorReading &reading : readingsOf(body, schedule))
      perStep += reading.cycles + 2;
    return perStep * estimate(body.extentOf(schedule.middle) *
                              ceilDiv(body.extentOf(schedule.inner), kLanes));
  }

  Size emit(Emitter &e) const override {
    const Schedule &loops = e.schedule;
    Reductions reductions = Reductions::ofSweep(e, 0);
    SmallVector<VectorReading> readings = readingsOf(e.body, loops);
    auto add = [&](const Int &, int64_t, ValueRange operands, ValueRange partials) {
      Emitter::Scope scope(e);
      for (auto [id, operand] : llvm::zip(reductions.operandsAnd(), operands))
        e.define(id, operand);
      return reductions.accumulate(partials);
    };
    Size columns = e.body.extentOf(loops.inner);
    bool isWhole = columns.exactDiv(kLanes).has_value();
    e.forTasks(ceilDiv(columns, kLanes), [&](const Int &task) {
      Span lanes{loops.inner, Range::piece(task, kLanes, e.size(columns)), kLanes};
      reductions.combineBlocks(blockCount(e), [&](const Int &block) {
        Span rows{loops.middle, rowsOfBlock(e, block), kRowsPerBlock};
        return VectorSide(e, readings, lanes, isWhole, kLanes, rows)
            .read(rows.range, reductions.emptyPartials(), add);
      });
      e.enterVector(lanes.range.begin, isWhole ? std::nullopt : std::optional(lanes.length()));
      e.store(e.body.storesOver(setOf(loops.inner)));
    });
    return ceilDiv(columns, kLanes);
  }
};

} // namespace

constexpr const CpuScheduler &kTransposedStrip = TransposedStripScheduler();

} // namespace opweld::codegen::cpu
