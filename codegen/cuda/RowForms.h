// The forms of a kernel over rows, among which a launch picks by its run-time sizes: a few threads
// for a short row, a team with its row in registers, and one that goes through several rounds.

#ifndef OPWELD_CODEGEN_CUDA_ROWFORMS_H
#define OPWELD_CODEGEN_CUDA_ROWFORMS_H

#include "codegen/cuda/RowSweeps.h"
#include "codegen/cuda/Scheduler.h"

namespace opweld::codegen::cuda {

/// The main step is the form for any sizes, or the only one that fixed sizes need. Each of the
/// others is a step of its own, so that it takes no more registers than it needs.
class RowFormsScheduler : public GpuScheduler {
public:
  using GpuScheduler::GpuScheduler;

  gk::Size bytesReadAgain(const gk::Body &body, const gk::Schedule &loops) const final;
  gk::Size emit(Emitter &e) const final;
  std::vector<LaterStep> laterSteps(const gk::Body &body, const gk::Schedule &loops) const final;

  virtual gk::Size blocksFor(const gk::Body &body, const gk::Schedule &loops,
                             const RowTeam &team) const = 0;
  virtual void emitBlock(Emitter &e, RowSweeps &sweeps) const = 0;

protected:
  ~RowFormsScheduler() = default;
};

/// For the cost model: the team for sizes as they are estimated.
RowTeam typicalTeam(const gk::Body &body, const gk::Schedule &loops);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_ROWFORMS_H
