// What a schedule says about itself on the GPU: what it costs, and what it emits.

#ifndef OPWELD_CODEGEN_CUDA_SCHEDULER_H
#define OPWELD_CODEGEN_CUDA_SCHEDULER_H

#include "codegen/common/OpCost.h"
#include "ir/kernel/Kernel.h"

namespace opweld::codegen::cuda {

class Emitter;

/// Round numbers for a device of the H100's size. A thread takes vectors of about `kTypicalLanes`
/// elements, and loads `kLoadsInFlight` of them at once.
constexpr double kResidentThreads = 132 * 1024;
constexpr double kLaunchNanoseconds = 2500;
constexpr double kLatencyNanoseconds = 600;
constexpr int64_t kTypicalLanes = 4;
constexpr double kLoadsInFlight = 4;

/// The typical sizes of a kernel's loops.
struct Extents {
  Extents(const gk::Body &body, const gk::Schedule &loops);

  double outer;
  /// The middle and the inner loop.
  int64_t rows, length;
  double vectors;
};

/// How the main step fills the device.
struct Occupancy {
  double threads = 0;
  /// The times in a row that a thread waits for memory, in each sweep.
  double waits = 1;
  /// A reduction of run-time length may be far longer than estimated. A schedule with a combining
  /// step then still fills the device, and costs only a launch if not.
  bool mayOutgrowItsThreads = false;
};

/// A step after a kernel's main one. It starts when the step before it has ended, and costs nothing
/// at sizes for which it has no blocks. So steps can also be *forms*, of which a launch picks one.
struct LaterStep {
  std::string name;
  /// Returns the number of blocks.
  std::function<gk::Size(Emitter &)> emit;
  /// Whether it has blocks only where `largestIndex` fits 32 bits.
  bool hasNarrowIndices = false;
};

class GpuScheduler : public gk::Scheduler {
public:
  using Scheduler::Scheduler;

  double nanoseconds(const gk::Body &body, const gk::Schedule &loops) const override;
  /// What later sweeps read from global memory again, because a block has no room to keep it.
  virtual gk::Size bytesReadAgain(const gk::Body &, const gk::Schedule &) const { return 0; }
  /// The threads that may count through each point of the space.
  virtual int64_t threadsPerPoint() const { return 1; }
  /// Emits the main step, and returns its number of blocks.
  virtual gk::Size emit(Emitter &e) const = 0;
  /// By default the combining step of the reductions, if the schedule has one.
  virtual std::vector<LaterStep> laterSteps(const gk::Body &body, const gk::Schedule &loops) const;
  /// The size of `Emitter::workspace`, which only a schedule that defers something has. It must be
  /// the same for all schedulers of a kind of body.
  virtual gk::Size workspaceBytes(const gk::Body &body, const gk::Schedule &loops) const;

protected:
  ~GpuScheduler() = default;

  /// Moves all axes of the loop `from` to the front of the inner one. Threads find their place by
  /// division, so they need fewer loops than a CPU.
  static llvm::Expected<gk::Schedule> flatten(llvm::Expected<gk::Schedule> loops,
                                              gk::AxisList gk::Schedule::*from);

private:
  virtual Occupancy occupancy(const gk::Body &body, const gk::Schedule &loops,
                              const Extents &x) const = 0;
};

inline const GpuScheduler &schedulerOf(const gk::Stage &stage) {
  return static_cast<const GpuScheduler &>(*stage.scheduler);
}

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SCHEDULER_H
