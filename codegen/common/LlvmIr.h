// From the emitted MLIR to LLVM IR that is ready for a back end.

#ifndef OPWELD_CODEGEN_COMMON_LLVMIR_H
#define OPWELD_CODEGEN_COMMON_LLVMIR_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace opweld::codegen {

/// Loads the dialects that kernels are emitted in.
void loadCodeDialects(mlir::MLIRContext &context);

/// Lowers `llvm.func`s of `arith`, `math`, `scf` and `vector` ops.
std::unique_ptr<llvm::Module> toLlvmIr(llvm::ArrayRef<mlir::LLVM::LLVMFuncOp> functions,
                                       llvm::LLVMContext &context);
std::unique_ptr<llvm::Module> toLlvmIr(mlir::ModuleOp code, llvm::LLVMContext &context);

/// A short pipeline: the loops are already vectorised and in their final order.
void optimise(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_LLVMIR_H
