// What a schedule says about itself on the CPU: what it costs, and what it emits.

#ifndef OPWELD_CODEGEN_CPU_SCHEDULER_H
#define OPWELD_CODEGEN_CPU_SCHEDULER_H

#include "codegen/common/OpCost.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/cost/RowGroups.h"
#include "ir/kernel/Kernel.h"

namespace opweld::codegen::cpu {

class Emitter;
struct RowBlock;

/// Up to this many threads are taken to add to the speed.
constexpr double kUsefulThreads = 4;
/// What one thread's sweeps can reread from its own cache.
constexpr double kPrivateCacheBytes = 1 << 20;

/// Waking the threads and waiting for them, and a charge for compiling one more kernel.
constexpr double kLaunchNanoseconds = 2000;
constexpr double kCombiningStepNanoseconds = 1000;

/// The time to move `bytes` and to run `instructions`, which mostly overlap.
double nanosecondsFor(double bytes, double instructions);
/// What `nanoseconds` of work take in so few tasks, if it is worth sharing at all.
double inTasks(double nanoseconds, double tasks);

/// How a schedule divides its work, where that limits its speed.
struct Workload {
  /// A slice is what one series of sweeps goes over, such as a row.
  double slices = std::numeric_limits<double>::infinity();
  double slicesPerTask = 1;
  /// The bytes that it reads from memory again. By default, later sweeps reread a slice that is
  /// larger than the shared cache.
  std::optional<double> rereads;
  /// A reduction of run-time length may be far longer than estimated. A schedule with a combining
  /// step then still uses all threads and reads memory in order, and costs little if not.
  bool mayOutgrowItsTasks = false;
};

class CpuScheduler : public gk::Scheduler {
public:
  using Scheduler::Scheduler;

  /// From the bytes that it moves, its `instructions` and its `workload`.
  double nanoseconds(const gk::Body &body, const gk::Schedule &schedule) const override;
  /// Roughly the instructions of one run of the whole kernel.
  double instructions(const gk::Body &body, const gk::Schedule &schedule) const;

  /// Where these apply, `emitGroupLoops` takes the place of `emit`.
  virtual std::optional<RowGroups> groups(const gk::Body &, const gk::Schedule &) const {
    return {};
  }
  /// The size of the smallest launch in which it prefetches.
  virtual int64_t prefetchingBytes(const CoreTuning &core) const { return core.prefetchingBytes; }

  /// Each fills one function, and returns its number of tasks.
  virtual gk::Size emit(Emitter &e) const = 0;
  virtual gk::Size emitCombiningStep(Emitter &) const {
    llvm_unreachable("it defers no reduction");
  }

  /// For those that can be one of several stages: the instructions of the whole stage in blocks of
  /// `blockRows`, and the code for one block.
  virtual double stageInstructions(const gk::Body &body, const gk::Schedule &schedule,
                                   int64_t /*blockRows*/) const {
    return instructions(body, schedule);
  }
  virtual void emitStage(Emitter &, const RowBlock &) const { llvm_unreachable("it is no stage"); }

protected:
  ~CpuScheduler() = default;

  /// Moves as many of the last axes of `outer` to `inner` as takes the fewest instructions.
  llvm::Expected<gk::Schedule> withBestInnerLoop(const gk::Body &body,
                                                 llvm::Expected<gk::Schedule> loops) const;

private:
  virtual Workload workload(const gk::Body &, const gk::Schedule &, double /*bytesRead*/) const {
    return {};
  }
  virtual double ungroupedInstructions(const gk::Body &body, const gk::Schedule &schedule) const;
};

inline const CpuScheduler &schedulerOf(const gk::Stage &stage) {
  return static_cast<const CpuScheduler &>(*stage.scheduler);
}

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_SCHEDULER_H
