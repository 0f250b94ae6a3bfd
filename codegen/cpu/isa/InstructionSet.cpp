#include "codegen/cpu/isa/InstructionSet.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace opweld::codegen::cpu {

mlir::Value callIntrinsic(Builder &b, llvm::StringRef name, mlir::Type result,
                          mlir::ValueRange operands) {
  return mlir::LLVM::CallIntrinsicOp::create(b, result, b.getStringAttr(name), operands)
      .getResult(0);
}

} // namespace opweld::codegen::cpu
