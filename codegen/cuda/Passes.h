// CUDA code generation as a pass, so that `opweld-opt` can show it: `registerCudaPasses()`.

#ifndef OPWELD_CODEGEN_CUDA_PASSES_H
#define OPWELD_CODEGEN_CUDA_PASSES_H

#include "mlir/Pass/Pass.h"

namespace opweld {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "codegen/cuda/Passes.h.inc"

} // namespace opweld

#endif // OPWELD_CODEGEN_CUDA_PASSES_H
