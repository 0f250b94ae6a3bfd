// The forms of a kernel over rows, among which a launch picks by its run-time sizes: a few threads
// for a short row, a team with its row in registers, and one that goes through several rounds.

#ifndef OPWELD_CODEGEN_CUDA_ROWFORMS_H
#define OPWELD_CODEGEN_CUDA_ROWFORMS_H

#include "codegen/cuda/RowSweeps.h"

namespace opweld::codegen::cuda {

/// Emits each form that the sizes may call for. `blocksFor` counts the blocks of one, and this
/// returns those of the one that runs.
gk::Size forEachRowForm(Emitter &e, llvm::function_ref<gk::Size(const RowTeam &)> blocksFor,
                        llvm::function_ref<void(RowSweeps &)> emit);

/// For the cost model: the team for sizes as they are estimated, and what such teams cannot keep.
RowTeam typicalTeam(const gk::Body &body, const gk::Schedule &loops);
gk::Size bytesOfRowsReadAgain(const gk::Body &body, const gk::Schedule &loops);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_ROWFORMS_H
