// Completes reductions from the partial results that an earlier grid has left in the workspace.

#ifndef OPWELD_CODEGEN_CUDA_COMBININGSTEP_H
#define OPWELD_CODEGEN_CUDA_COMBININGSTEP_H

#include "codegen/cuda/Reductions.h"

namespace opweld::codegen::cuda {

/// For rows and for columns. Returns its number of blocks.
gk::Size emitCombiningStep(Emitter &e);

/// Defines `reductions` in all the threads that share a row, and gives `use` each one's rank.
gk::Size combineRows(Emitter &e, const Reductions &reductions,
                     llvm::function_ref<void(Point &, const Int &rank)> use);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_COMBININGSTEP_H
