// Strip: a task is a strip of columns, and each sweep down it can use the reductions of those
// before.

#include "codegen/cpu/cost/Instructions.h"
#include "codegen/cpu/reduce/Slabs.h"
#include "codegen/cpu/reduce/Strips.h"
#include "codegen/cpu/schedules/Schedules.h"

#include <numeric>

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

/// Whether a strip waits for its rows one by one. Where it reads each only once and they are far
/// apart, far fewer are enough for that.
bool hasTooManyRows(const Body &body, const Schedule &schedule) {
  double rows = estimate(body.extentOf(schedule.middle));
  bool areFarApart = rows * estimate(body.extentOf(schedule.inner)) > kLongestKeptRow;
  return rows > (areFarApart && sweepCount(body, schedule) == 1 ? kRowsInStep : kRowsThatPrefetch);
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
    if (read > kPrivateCacheBytes && hasTooManyRows(body, schedule)) {
      bool leavesCache =
          read / std::max(1.0, work.slices) * crowding(body, schedule) > kPrivateCacheBytes / 2;
      work.rereads = read * (leavesCache ? kStridedPenalty * sweepCount(body, schedule) : 0.5);
    }
    return work;
  }

  double ungroupedInstructions(const Body &body, const Schedule &schedule) const override {
    if (suitsSlabs(body, schedule).estimate() == 1)
      return slabInstructions(body, schedule);
    return loopInstructions(body, schedule, /*hoistsColumns=*/true);
  }

  /// No core's own prefetching follows a strip from one row to the next.
  int64_t prefetchingBytes(const CoreTuning &) const override { return kLargeBytes; }

  Size emit(Emitter &e) const override { return emitStrips(e); }
};

} // namespace

constexpr const CpuScheduler &kStrip = StripScheduler();

} // namespace opweld::codegen::cpu
