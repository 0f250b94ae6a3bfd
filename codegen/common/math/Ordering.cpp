#include "codegen/common/math/Ordering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace opweld::codegen {

static std::optional<llvm::APFloat> knownNumber(Lanes x) {
  auto constant = mlir::dyn_cast_or_null<mlir::FloatAttr>(x.knownConstant());
  if (!constant || constant.getValue().isNaN())
    return std::nullopt;
  return constant.getValue();
}

Lanes keptWide(Lanes x) {
  auto widening = x.value().getDefiningOp<mlir::arith::ExtFOp>();
  if (!widening || !mlir::isa<mlir::VectorType>(widening.getType()))
    return x;
  Builder &b = x.builder();
  return x.with(mlir::LLVM::CallIntrinsicOp::create(
                    b, widening.getType(), b.getStringAttr("llvm.arithmetic.fence"), x.value())
                    .getResult(0));
}

// `atLeast` and `atMost` keep their first operand on a tie or a NaN. Against a constant that is
// nearly always right. Otherwise both orders are taken: they differ only for ±0 and NaN.

Lanes maximum(Lanes x, Lanes y) {
  if (!x.isFloat())
    return x.width() == 1 ? x | y : atLeast(x, y);
  x = keptWide(x);
  y = keptWide(y);
  if (knownNumber(x))
    std::swap(x, y);
  if (auto bound = knownNumber(y))
    return bound->isPosZero() ? select(x <= y, y, x) : atLeast(x, y);
  Lanes common = atLeast(x, y).bits() & atLeast(y, x).bits();
  return select(isEitherNan(x, y), -1, common).asFloat();
}

Lanes minimum(Lanes x, Lanes y) {
  if (!x.isFloat())
    return x.width() == 1 ? x & y : atMost(x, y);
  x = keptWide(x);
  y = keptWide(y);
  if (knownNumber(x))
    std::swap(x, y);
  if (auto bound = knownNumber(y))
    return bound->isNegZero() ? select(x >= y, y, x) : atMost(x, y);
  // A NaN stays one whatever bits are added.
  return (atMost(x, y).bits() | atMost(y, x).bits()).asFloat();
}

Lanes sign(Lanes x) {
  if (!x.isFloat())
    return atMost(x.isUnsigned() ? x : atLeast(x, -1), 1);
  Lanes a = abs(x);
  return select(a > 0, copySign(1, x), a);
}

} // namespace opweld::codegen
