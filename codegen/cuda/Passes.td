include "mlir/Pass/PassBase.td"

def EmitCudaPass : Pass<"gk-emit-cuda", "::mlir::ModuleOp"> {
  let summary = "Replaces a graph of planned kernels with the entries of its grids";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
}
