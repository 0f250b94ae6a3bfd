// Strip: a task is a strip of columns, and each sweep down it can use the reductions of those
// before.

#include "codegen/cpu/Instructions.h"
#include "codegen/cpu/RowBlocks.h"
#include "codegen/cpu/SweepPlan.h"
#include "codegen/cpu/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"

#include <numeric>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// A strip takes one cache line from each row, which costs this much more than streaming once
/// there are too many rows to prefetch.
constexpr double kStridedPenalty = 3;
constexpr double kRowsThatPrefetch = 2 * kRowsPerBlock;

constexpr int64_t kElementsPerCacheWay = 32 << 10;

/// Rows that lie a power of two apart fall into few sets of a cache, so that a strip takes as much
/// of it as if it were this many times wider.
double crowding(const Body &body, const Schedule &schedule) {
  Size width = body.extentOf(schedule.inner);
  if (!width.isConstant() || sweepCount(body, schedule) == 1)
    return 1;
  return std::max<double>(1, static_cast<double>(std::gcd(width.constant(), kElementsPerCacheWay)) /
                                 kLanes);
}

void prefetchStrip(Emitter &e, const Share &share, const Int &outer, const Int &row) {
  const Schedule &schedule = e.schedule;
  Size elements = e.body.extentOf(setOf(schedule.middle) | setOf(schedule.inner));
  if (schedule.outer.empty() || !prefetchesWholeRows(e) || elements.estimate() > kLongestKeptRow) {
    if (share.first == 0)
      prefetchAhead(e, kStripPrefetchDistanceBytes);
    return;
  }
  share.prefetch(addressesToPrefetch(
                     e, {{schedule.outer, outer + 1}, {schedule.middle, 0}, {schedule.inner, 0}}),
                 e.size(elements), e.vectorCounter() * e.extent(schedule.middle) + row * e.b.lanes,
                 e.b.lanes);
}

struct StripScheduler final : CpuScheduler {
  constexpr StripScheduler() : CpuScheduler("strip", BodyKind::Columns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return withBestInnerLoop(body, reductionLoops(body, Deferred::None));
  }

  Workload workload(const Body &body, const Schedule &schedule, double read) const override {
    Size rows = body.extentOf(schedule.middle);
    Workload work{.slices = estimate(body.extentOf(schedule.outer)) *
                            estimate(ceilDiv(body.extentOf(schedule.inner), kLanes)),
                  .mayOutgrowItsTasks = !rows.isConstant()};
    if (read > kPrivateCacheBytes && estimate(rows) > kRowsThatPrefetch) {
      bool leavesCache =
          read / std::max(1.0, work.slices) * crowding(body, schedule) > kPrivateCacheBytes / 2;
      work.rereads = read * (leavesCache ? kStridedPenalty * sweepCount(body, schedule) : 0.5);
    }
    return work;
  }

  double ungroupedInstructions(const Body &body, const Schedule &schedule) const override {
    return loopInstructions(body, schedule, /*hoistsColumns=*/true);
  }

  Size emit(Emitter &e) const override {
    e.goesDownStrips = true;
    auto varies = [&](const Node &node) { return (node.axes & setOf(e.schedule.middle)) != 0; };
    SweepPlan plan(e, varies, std::nullopt, /*storesApart=*/false);
    return forStrips(e, kStripColumns, e.schedule.outer, [&](const Int &outer) {
      for (const Sweep &sweep : plan.sweeps) {
        auto over = [&](const Range &rows) {
          return descend(e, rows, sweep.reductions, sweep.reductions.emptyPartials(), sweep.stores,
                         [&](const Int &row) {
                           prefetchStrip(e, plan.shareOf(sweep, 0, sweep.cost), outer, row);
                         });
        };
        e.hoist(sweep.roots);
        if (sweep.reductions.empty())
          over({0, e.extent(e.schedule.middle)});
        else
          sweep.reductions.combineBlocks(
              blockCount(e), [&](const Int &block) { return over(rowsOfBlock(e, block)); });
      }
      e.store(e.body.storesOver(e.body.allAxes() & ~setOf(e.schedule.middle)));
    });
  }
};

} // namespace

constexpr const CpuScheduler &kStrip = StripScheduler();

} // namespace opweld::codegen::cpu
