// The CPU back end: from a graph of planned kernels to a program.

#ifndef OPWELD_CODEGEN_CPU_BACKEND_H
#define OPWELD_CODEGEN_CPU_BACKEND_H

#include "codegen/cpu/machine/Architecture.h"
#include "ir/kernel/Kernel.h"
#include "runtime/ModuleImage.h"

#include "mlir/IR/BuiltinOps.h"

namespace opweld::codegen::cpu {

/// What the passes plan for.
extern const gk::Target &kTarget;

struct EmittedProgram {
  /// One `llvm.func` of `vector`, `arith` and `scf` ops for each of the program's functions.
  mlir::OwningOpRef<mlir::ModuleOp> code;
  /// Complete but for its machine code.
  Program program;
};

/// The graph has been through all the passes, and the dialects of `loadCodeDialects` are loaded.
/// Kernels that differ only in their buffers share a function, and so may those that differ in a
/// size or in constants.
EmittedProgram emitProgram(const gk::Kernels &planned, const Architecture &architecture);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_BACKEND_H
