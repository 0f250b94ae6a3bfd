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
constexpr int64_t kTypicalLanes = 4;
constexpr double kLoadsInFlight = 4;

/// The typical sizes of a kernel's loops, and of the parts that threads take of them.
struct Extents {
  Extents(const gk::Body &body, const gk::Schedule &loops);

  double outer;
  /// The middle and the inner loop.
  int64_t rows, length;
  double vectors;
  /// The threads that share a row, and how often each waits for memory along it.
  double rowThreads, rowWaits;
  /// The chunks of rows, their height, and how often a thread waits on its way down one.
  double chunks, chunkRows, chunkWaits;
};

/// How the main step fills the device.
struct Occupancy {
  double threads = 0;
  /// The times in a row that a thread waits for memory, in each sweep.
  double waits = 1;
  /// A reduction of run-time length may be far longer than estimated. A schedule with a combining
  /// step then still fills the device, and costs only a launch if not.
  bool mayOutgrowItsThreads = false;

  /// For a thread for each point of the outer and the inner loop, which goes along the middle one.
  static Occupancy ofSerial(const Extents &x) {
    return {x.outer * estimate(x.length), estimate(x.rows) / kLoadsInFlight};
  }
};

class GpuScheduler : public gk::Scheduler {
public:
  using Scheduler::Scheduler;

  double nanoseconds(const gk::Body &body, const gk::Schedule &loops) const override;
  /// The threads that may count through each point of the space.
  virtual int64_t threadsPerPoint() const { return 1; }
  /// Emits the main step, and returns its number of blocks.
  virtual gk::Size emit(Emitter &e) const = 0;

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
