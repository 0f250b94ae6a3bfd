#include "codegen/common/math/Avx512.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opweld::codegen {

constexpr StringLiteral kAllowedAttr = "opweld.avx512";
constexpr int64_t kRegisterLanes = 16;

void allowAvx512(Operation *function, bool withBFloat) {
  function->setDiscardableAttr(kAllowedAttr, BoolAttr::get(function->getContext(), withBFloat));
}

static BoolAttr permission(const OpBuilder &b) {
  for (Operation *op = b.getInsertionBlock()->getParentOp(); op; op = op->getParentOp())
    if (isa<LLVM::LLVMFuncOp>(op))
      return op->getAttrOfType<BoolAttr>(kAllowedAttr);
  return {};
}

bool hasAvx512(const OpBuilder &b) { return permission(b) != nullptr; }

bool hasAvx512BFloat(const OpBuilder &b) { return hasAvx512(b) && permission(b).getValue(); }

bool suitsAvx512(Lanes x) {
  auto type = dyn_cast<VectorType>(x.value().getType());
  return type && x.element().isF32() && type.getNumElements() % kRegisterLanes == 0 &&
         hasAvx512(x.builder());
}

static int64_t lanesOf(Lanes x) { return cast<VectorType>(x.value().getType()).getNumElements(); }

static Lanes join(Lanes lower, Lanes upper, int64_t first, int64_t count) {
  return lower.with(vector::ShuffleOp::create(lower.builder(), lower.value(), upper.value(),
                                              llvm::to_vector(llvm::seq(first, first + count))));
}

static Lanes half(Lanes x, int64_t which) {
  return join(x, x, which * lanesOf(x) / 2, lanesOf(x) / 2);
}

static Value call(ImplicitLocOpBuilder &b, StringRef name, Type result, ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(b, result, b.getStringAttr(name), operands).getResult(0);
}

Lanes scaleByAvx512(Lanes x, Lanes n) {
  ImplicitLocOpBuilder &b = x.builder();
  if (lanesOf(x) > kRegisterLanes) {
    LanesList scaled;
    for (int64_t which : {0, 1}) {
      Lanes part = half(x, which);
      scaled.push_back(scaleByAvx512(part, half(n, which)));
    }
    return join(scaled[0], scaled[1], 0, lanesOf(x));
  }
  Value allLanes = arith::ConstantIntOp::create(b, -1, kRegisterLanes);
  Value currentRounding = arith::ConstantIntOp::create(b, 4, 32);
  return x.with(call(b, "llvm.x86.avx512.mask.scalef.ps.512", x.value().getType(),
                     {x.value(), n.value(), x.value(), allLanes, currentRounding}));
}

Lanes isSubnormalByAvx512(Lanes x) {
  ImplicitLocOpBuilder &b = x.builder();
  if (lanesOf(x) > kRegisterLanes) {
    Lanes lower = isSubnormalByAvx512(half(x, 0));
    return join(lower, isSubnormalByAvx512(half(x, 1)), 0, lanesOf(x));
  }
  Value subnormalClass = arith::ConstantIntOp::create(b, 0x20, 32);
  return x.with(call(b, "llvm.x86.avx512.fpclass.ps.512",
                     VectorType::get(kRegisterLanes, b.getI1Type()), {x.value(), subnormalClass}));
}

Lanes toBFloatByAvx512(Lanes x) {
  ImplicitLocOpBuilder &b = x.builder();
  if (lanesOf(x) > 2 * kRegisterLanes) {
    Lanes lower = toBFloatByAvx512(half(x, 0));
    return join(lower, toBFloatByAvx512(half(x, 1)), 0, lanesOf(x));
  }
  auto type = VectorType::get(lanesOf(x), b.getBF16Type());
  Value narrow = lanesOf(x) == kRegisterLanes
                     ? call(b, "llvm.x86.avx512bf16.cvtneps2bf16.512", type, x.value())
                     : call(b, "llvm.x86.avx512bf16.cvtne2ps2bf16.512", type,
                            {half(x, 1).value(), half(x, 0).value()});
  return {b, LLVM::BitcastOp::create(b, type.clone(b.getI16Type()), narrow), /*isUnsigned=*/true};
}

} // namespace opweld::codegen
