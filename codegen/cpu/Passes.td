include "mlir/Pass/PassBase.td"

def EmitCpuPass : Pass<"gk-emit-cpu", "::mlir::ModuleOp"> {
  let summary = "Replaces a graph of planned kernels with their loops over vectors";
  let options = [
    Option<"arch", "arch", "std::string", "\"x86-64-v4\"", "The instruction set">,
    Option<"tuning", "tuning", "std::string", "", "LLVM's name of a CPU to tune for">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
}
