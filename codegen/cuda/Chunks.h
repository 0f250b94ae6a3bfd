// Reduces a chunk of rows, and combines the partial results of all chunks.

#ifndef OPWELD_CODEGEN_CUDA_CHUNKS_H
#define OPWELD_CODEGEN_CUDA_CHUNKS_H

#include "codegen/cuda/Reductions.h"

namespace opweld::codegen::cuda {

/// Goes down the rows of `chunk`, which is below `chunksReached`, under the vector of `column`.
Values descend(Emitter &e, const Point &column, const Int &chunk, const gk::Size &chunksReached,
               const Reductions &reductions, llvm::ArrayRef<unsigned> stores);

/// For any schedule, with a thread for each result and slot. Returns its number of blocks.
gk::Size emitCombiningStep(Emitter &e);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_CHUNKS_H
