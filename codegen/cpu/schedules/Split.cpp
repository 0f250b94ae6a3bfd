// Split: a task is a block of a row, and its number is the place of its partial results.

#include "codegen/cpu/emit/Forms.h"
#include "codegen/cpu/reduce/InterleavedRows.h"
#include "codegen/cpu/reduce/RowSweeps.h"
#include "codegen/cpu/reduce/ShortRuns.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "ir/kernel/Traffic.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Going row by row, each run starts with a wait for memory, which costs as much as these bytes.
constexpr double kRunStartBytes = 256;

struct SplitScheduler final : CpuScheduler {
  constexpr SplitScheduler() : CpuScheduler("split", BodyKind::Rows) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return reductionLoops(body, Deferred::All);
  }

  /// All schedules are costed as if they read in order. Of interleaved rows only this one does.
  double nanoseconds(const Body &body, const Schedule &schedule) const override {
    double time = CpuScheduler::nanoseconds(body, schedule);
    // With one block to a row it has a Row's loops, without the groups and with one more step.
    if (schedule.middle.empty() && RunBlocks(1, body.extentOf(schedule.inner)).count() == 1) {
      Schedule whole = schedule;
      whole.deferred = Deferred::None;
      return std::max(time, kRow.nanoseconds(body, whole) + kCombiningStepNanoseconds);
    }
    if (!hasInterleavedRows(schedule) || hasSmallInterleavedRows(body, schedule) ||
        estimate(Traffic(body).read) <= kPrivateCacheBytes)
      return time;
    double runs = estimate(body.extentOf(schedule.outer) * body.extentOf(schedule.middle));
    return time - std::min(nanosecondsFor(runs * kRunStartBytes, 0), time / 4);
  }

  Size emit(Emitter &e) const override {
    return emitEither(
        e, hasShortRuns(e.body, e.schedule), [&] { return emitShortRuns(e); },
        [&] { return emitBlocks(e); });
  }

  static Size emitBlocks(Emitter &e) {
    if (hasInterleavedRows(e.schedule))
      return emitInterleavedRows(e);
    RowSweeps sweeps(e);
    Size tasks = e.body.extentOf(e.schedule.outer) * sweeps.blocks().count();
    e.forTasks(tasks, [&](const Int &task) {
      auto [row, block] = e.divide(task, e.schedule.outer, sweeps.blocks().count());
      e.enter(e.schedule.outer, row);
      Reductions::combinedLater(e).storePartials(task, sweeps.emitSplitBlock(block));
    });
    return tasks;
  }

  Size emitCombiningStep(Emitter &e) const override {
    Reductions reductions = Reductions::combinedLater(e);
    RunBlocks blocks(e.body.extentOf(e.schedule.middle), e.body.extentOf(e.schedule.inner));
    Size tasks = e.body.extentOf(e.schedule.outer);
    e.forTasks(tasks, [&](const Int &row) {
      e.enter(e.schedule.outer, row);
      reductions.combineBlocks(blocks, [&](const Int &band, const Int &piece) {
        return reductions.loadPartials((row * e.size(blocks.bands) + band) * e.size(blocks.pieces) +
                                       piece);
      });
      e.store(e.body.storesOver(setOf(e.schedule.outer)));
    });
    return tasks;
  }
};

} // namespace

constexpr const CpuScheduler &kSplit = SplitScheduler();

} // namespace opweld::codegen::cpu
