// Loads and stores of tensors, as wide as their layout and their address allow.

#ifndef OPWELD_CODEGEN_CUDA_GLOBALMEMORY_H
#define OPWELD_CODEGEN_CUDA_GLOBALMEMORY_H

#include "codegen/cuda/Emitter.h"

namespace opweld::codegen::cuda {

/// Adds `loads` to what each of `points` has fetched. Their operands must have been emitted.
void emitLoads(Emitter &e, llvm::MutableArrayRef<Point> points, llvm::ArrayRef<gk::NodeId> loads);

/// Stores `values`, in storage form and with all lanes, if `point` is real.
void emitStores(Emitter &e, const Point &point, llvm::ArrayRef<unsigned> stores,
                mlir::ValueRange values);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_GLOBALMEMORY_H
