// The CUDA back end: from a graph of planned kernels to a program.

#ifndef OPWELD_CODEGEN_CUDA_BACKEND_H
#define OPWELD_CODEGEN_CUDA_BACKEND_H

#include "codegen/cuda/GridPart.h"
#include "ir/kernel/Kernel.h"
#include "runtime/ModuleImage.h"

#include "mlir/IR/BuiltinOps.h"

namespace opweld::codegen::cuda {

/// What the passes plan for.
extern const gk::Target &kTarget;

struct EmittedProgram {
  /// One `llvm.func` for each of the program's functions.
  mlir::OwningOpRef<mlir::ModuleOp> code;
  /// Complete but for its target, its architecture and its code.
  Program program;
  /// For each call of the program, in order.
  std::vector<std::vector<GridPart>> partsOfGrids;
};

/// The graph has been through all the passes, and the dialects of `loadCodeDialects` are loaded.
/// The kernels of a launch share as few grids as their arguments fit. Kernels that differ only in
/// their buffers, or in the length of their only loop, share their code, and so do many that differ
/// in constants.
mlir::FailureOr<EmittedProgram> emitProgram(const gk::Kernels &planned);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_BACKEND_H
