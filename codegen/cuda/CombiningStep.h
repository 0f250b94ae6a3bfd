// Completes reductions from the partial results that an earlier grid has left in the workspace.

#ifndef OPWELD_CODEGEN_CUDA_COMBININGSTEP_H
#define OPWELD_CODEGEN_CUDA_COMBININGSTEP_H

#include "codegen/cuda/Emitter.h"

namespace opweld::codegen::cuda {

/// For rows and for columns. Returns its number of blocks.
gk::Size emitCombiningStep(Emitter &e);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_COMBININGSTEP_H
