// Sides of tiles and sizes of teams. They are powers of two, so a thread finds its place with
// shifts even where they depend on run-time sizes.

#ifndef OPWELD_CODEGEN_CUDA_POWEROFTWO_H
#define OPWELD_CODEGEN_CUDA_POWEROFTWO_H

#include "codegen/cuda/Teams.h"
#include "codegen/cuda/Thread.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace opweld::codegen::cuda {

/// The smallest power of two that reaches `size`, brought into [low, high], which are such powers.
inline gk::Size powerOfTwoFor(const gk::Size &size, int64_t low, int64_t high) {
  return powerOfTwoAbove(ceilDiv(size, low), std::max<int64_t>(high / low, 1)) * low;
}

/// A power of two in generated code.
struct PowerOfTwo : Int {
  PowerOfTwo(Thread &t, const Int &value) : Int(value), t(t) {}

  Int quotientOf(const Int &x) const {
    if (known())
      return x / *this;
    mlir::Value shift = mlir::LLVM::CountTrailingZerosOp::create(t.b, t.indexType, t.get(*this),
                                                                 /*is_zero_poison=*/true);
    return {t.b, mlir::arith::ShRUIOp::create(t.b, t.get(x), shift)};
  }
  Int remainderOf(const Int &x) const {
    if (known())
      return x % *this;
    mlir::Value mask = t.get(*this - 1);
    return {t.b, mlir::arith::AndIOp::create(t.b, t.get(x), mask)};
  }

  Thread &t;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_POWEROFTWO_H
