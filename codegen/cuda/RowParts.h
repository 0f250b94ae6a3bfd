// Long rows, of which each team takes one part so that a few rows still fill the device.

#ifndef OPWELD_CODEGEN_CUDA_ROWPARTS_H
#define OPWELD_CODEGEN_CUDA_ROWPARTS_H

#include "codegen/cuda/Emitter.h"
#include "codegen/cuda/Scheduler.h"

namespace opweld::codegen::cuda {

/// One sweep over all parts, which leaves their partial results. Returns its number of blocks.
gk::Size emitParts(Emitter &e, unsigned sweep);

/// The form of a Row kernel for the sizes at which `isTakenInParts`: a grid for each sweep, and one
/// to combine it. Rows of fixed sizes have none, since the fuser makes Split kernels of them.
std::vector<LaterStep> stepsInParts(const gk::Body &body, const gk::Schedule &loops);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_ROWPARTS_H
