#include "codegen/cpu/Scheduler.h"

#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/cost/Instructions.h"
#include "ir/kernel/Traffic.h"

using namespace opweld::gk;

namespace opweld::codegen::cpu {

/// Two Zen 4 cores, from memory and with 512-bit vectors.
constexpr double kBytesPerNanosecond = 40;
constexpr double kInstructionsPerNanosecond = 10;
/// Arithmetic hides behind memory traffic, but not wholly.
constexpr double kUnhiddenShare = 0.1;
/// What all threads can reread from the shared cache.
constexpr double kSharedCacheBytes = 8 << 20;
/// A reduction of up to this many bytes for each result is not worth dividing among threads.
constexpr double kShortReductionBytes = 64 << 10;
constexpr double kUnsharedNanoseconds = 20000;
/// Storing into more tensors at once is slower. On Zen 3, 160 take this much longer than 32.
constexpr size_t kMaxStreams = 32;
constexpr double kPriceOfStreams = 1.6;

double nanosecondsFor(double bytes, double instructions) {
  double memory = bytes / kBytesPerNanosecond;
  double arithmetic = instructions / kInstructionsPerNanosecond;
  return std::max(memory, arithmetic) + kUnhiddenShare * std::min(memory, arithmetic);
}

double inTasks(double nanoseconds, double tasks) {
  double shared = std::max(0.0, nanoseconds - kUnsharedNanoseconds);
  return nanoseconds + shared * std::max(0.0, kUsefulThreads / std::max(1.0, tasks) - 1);
}

double CpuScheduler::nanoseconds(const Body &body, const Schedule &schedule) const {
  Traffic traffic(body);
  double read = estimate(traffic.read);
  Workload work = workload(body, schedule, read);
  double slices = std::max(1.0, work.slices);
  double sweeps = sweepCount(body, schedule);

  double bytes =
      read + estimate(traffic.written) * (body.stores.size() > kMaxStreams ? kPriceOfStreams : 1);
  bytes += work.rereads.value_or(read / slices > kSharedCacheBytes ? read * (sweeps - 1) : 0);
  bytes += 2 * estimate(Partials(body, schedule).bytes);
  double time = nanosecondsFor(bytes, instructions(body, schedule));

  double tasks = std::ceil(slices / work.slicesPerTask);
  if (read / tasks > (sweeps > 1 ? kPrivateCacheBytes : kShortReductionBytes))
    time *= std::max(1.0, kUsefulThreads / tasks);
  // With several sweeps there is no schedule with a combining step to prefer.
  if (work.mayOutgrowItsTasks && sweeps == 1)
    time += 2 * kCombiningStepNanoseconds + 2 * kUnhiddenShare * time;
  return kLaunchNanoseconds + time + (schedule.hasCombiningStep() ? kCombiningStepNanoseconds : 0);
}

double CpuScheduler::instructions(const Body &body, const Schedule &schedule) const {
  std::optional<RowGroups> rows = groups(body, schedule);
  return rows && rows->applies.estimate() == 1 ? groupInstructions(body, schedule, *rows)
                                               : ungroupedInstructions(body, schedule);
}

double CpuScheduler::ungroupedInstructions(const Body &body, const Schedule &schedule) const {
  return loopInstructions(body, schedule, /*hoistsColumns=*/false);
}

llvm::Expected<Schedule> CpuScheduler::withBestInnerLoop(const Body &body,
                                                         llvm::Expected<Schedule> loops) const {
  if (!loops)
    return loops;
  Schedule best = *loops;
  double lowest = std::numeric_limits<double>::infinity();
  // A single column, whose kept last axis is 1, has no axis that vectors would lie well along.
  if (body.kind() == BodyKind::Columns &&
      body.axesOfReduction(body.reductions().front()).all.back() == loops->middle.back())
    lowest = instructions(body, *loops);
  while (!loops->outer.empty()) {
    loops->inner.insert(loops->inner.begin(), loops->outer.pop_back_val());
    if (double count = instructions(body, *loops); count < lowest) {
      lowest = count;
      best = *loops;
    }
  }
  return best;
}

} // namespace opweld::codegen::cpu
