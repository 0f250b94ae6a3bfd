#include "passes/fuse/CpuCost.h"

#include "ir/kernel/CpuOrder.h"
#include "ir/kernel/Traffic.h"

#include <numeric>

using namespace opweld::gk;

namespace opweld {
namespace {

/// Waking the threads and waiting for them, and a charge for compiling one more kernel.
constexpr double kLaunchNanoseconds = 2000;
constexpr double kCombiningStepNanoseconds = 1000;
/// Two Zen 4 cores, from memory and with 512-bit vectors.
constexpr double kBytesPerNanosecond = 40;
constexpr double kInstructionsPerNanosecond = 10;
/// Arithmetic hides behind memory traffic, but not wholly.
constexpr double kUnhiddenShare = 0.1;
/// Up to this many threads are taken to add to the speed.
constexpr double kUsefulThreads = 4;
/// What one thread's passes can reread from its own cache, and from the shared one.
constexpr double kPrivateCacheBytes = 1 << 20;
constexpr double kSharedCacheBytes = 8 << 20;
/// A reduction of up to this many bytes for each result is not worth dividing among threads.
constexpr double kShortReductionBytes = 64 << 10;
/// A strip takes one cache line from each row, which costs this much more than streaming once
/// there are too many rows to prefetch.
constexpr double kStridedPenalty = 3;
constexpr double kRowsThatPrefetch = 2 * cpu::kRowsPerBlock;

constexpr int64_t kElementsPerCacheWay = 32 << 10;

double estimate(const Size &size) { return static_cast<double>(size.estimate()); }

/// The pieces that threads can take. A slice is what the passes of one piece go over.
double sliceCount(const Body &body, const Schedule &schedule) {
  double outer = estimate(body.extentOf(schedule.outer));
  switch (schedule.kind) {
  case ScheduleKind::Row:
    return outer;
  case ScheduleKind::Strip:
    return outer * estimate(ceilDiv(body.extentOf(schedule.inner), cpu::kLanes));
  case ScheduleKind::RowColumn:
    return outer * estimate(body.extentOf(schedule.middle));
  default:
    return std::numeric_limits<double>::infinity();
  }
}

/// Rows that lie a power of two apart fall into few sets of a cache, so that a strip takes as much
/// of it as if it were this many times wider.
double crowding(const Body &body, const Schedule &schedule) {
  Size width = body.extentOf(schedule.inner);
  if (!width.isConstant() || passCount(body, schedule) == 1)
    return 1;
  return std::max<double>(1, static_cast<double>(std::gcd(width.constant(), kElementsPerCacheWay)) /
                                 cpu::kLanes);
}

/// A reduction of run-time length may be far longer than estimated. In one pass, the schedule with
/// a combining step then still uses all threads and reads memory in order, and costs little if not.
bool mayOutgrowItsTasks(const Body &body, const Schedule &schedule, double tasks) {
  if (passCount(body, schedule) > 1)
    return false;
  if (schedule.kind == ScheduleKind::Strip)
    return !body.extentOf(schedule.middle).isConstant();
  return schedule.kind == ScheduleKind::Row && tasks < kUsefulThreads * kUsefulThreads &&
         !body.extentOf(setOf(schedule.middle) | setOf(schedule.inner)).isConstant();
}

} // namespace

double cpuNanoseconds(const Body &body, const Schedule &schedule) {
  Traffic traffic(body);
  double read = estimate(traffic.read);
  double bytes = read + estimate(traffic.written);
  double slices = std::max(1.0, sliceCount(body, schedule));
  double slice = read / slices;
  double passes = passCount(body, schedule);

  if (schedule.kind == ScheduleKind::Strip && read > kPrivateCacheBytes &&
      estimate(body.extentOf(schedule.middle)) > kRowsThatPrefetch)
    bytes +=
        read * (slice * crowding(body, schedule) > kPrivateCacheBytes / 2 ? kStridedPenalty * passes
                                                                          : 0.5);
  else if (slice > kSharedCacheBytes)
    bytes += read * (passes - 1);
  bytes += 2 * estimate(cpu::Partials(body, schedule).bytes);

  double memory = bytes / kBytesPerNanosecond;
  double arithmetic =
      estimateInstructions(body, schedule, cpu::kLanes) / kInstructionsPerNanosecond;
  double time = std::max(memory, arithmetic) + kUnhiddenShare * std::min(memory, arithmetic);

  double tasks =
      schedule.kind == ScheduleKind::RowColumn ? std::ceil(slices / cpu::kRowsPerBlock) : slices;
  if (read / tasks > (passes > 1 ? kPrivateCacheBytes : kShortReductionBytes))
    time *= std::max(1.0, kUsefulThreads / tasks);
  if (mayOutgrowItsTasks(body, schedule, tasks))
    time += 2 * kCombiningStepNanoseconds + 2 * kUnhiddenShare * time;
  return kLaunchNanoseconds + time +
         (hasCombiningStep(schedule.kind) ? kCombiningStepNanoseconds : 0);
}

} // namespace opweld
