// Schedules that are a list of steps, each in some or all of the kernel's forms.

#ifndef OPWELD_CODEGEN_CUDA_SORT_STEPS_H
#define OPWELD_CODEGEN_CUDA_SORT_STEPS_H

#include "codegen/cuda/Emitter.h"
#include "codegen/cuda/Scheduler.h"

namespace opweld::codegen::cuda {

/// 1 or 0, for two sizes that are at least 0.
inline gk::Size isAtMost(const gk::Size &size, const gk::Size &bound) {
  return 1 - exceeds(size, bound);
}

struct Steps {
  /// These leave out a step that never has a block.
  void addBlocks(llvm::StringRef name, const gk::Size &count, std::function<void(Emitter &)> emit);
  void addThreads(llvm::StringRef name, const gk::Size &count,
                  std::function<void(Emitter &, Int thread)> emit);
  /// Returns the offset of that much more workspace.
  gk::Size reserve(const gk::Size &bytes);

  std::vector<LaterStep> all;
  /// For each of them.
  gk::Shape blocks;
  gk::Size workspaceBytes;
  /// What they move besides the tensors, and one write and read of the workspace.
  gk::Size furtherBytes;
};

class SteppedScheduler : public GpuScheduler {
public:
  using GpuScheduler::GpuScheduler;

  llvm::Expected<gk::Schedule> arrange(const gk::Body &body) const final;
  double nanoseconds(const gk::Body &body, const gk::Schedule &loops) const final;
  gk::Size bytesReadAgain(const gk::Body &body, const gk::Schedule &loops) const final;
  gk::Size emit(Emitter &e) const final;
  std::vector<LaterStep> laterSteps(const gk::Body &body, const gk::Schedule &loops) const final;
  gk::Size workspaceBytes(const gk::Body &body, const gk::Schedule &loops) const final;

protected:
  ~SteppedScheduler() = default;

private:
  virtual llvm::Expected<gk::Schedule> loopsOf(const gk::Body &body) const = 0;
  /// At least one.
  virtual Steps stepsOf(const gk::Body &body, const gk::Schedule &loops) const = 0;
  Occupancy occupancy(const gk::Body &body, const gk::Schedule &loops, const Extents &) const final;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SORT_STEPS_H
