#include "codegen/common/Accumulator.h"

#include "codegen/common/Elementwise.h"
#include "codegen/common/math/Exponential.h"
#include "codegen/common/math/Logarithm.h"
#include "codegen/common/math/Ordering.h"
#include "ir/MapKind.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opweld::codegen {

using gk::ReduceKind;

Type shapedLike(Value like, Type scalar) {
  auto vector = dyn_cast<VectorType>(like.getType());
  return vector ? vector.clone(scalar) : scalar;
}

static Value integerLike(Builder &b, Value like, const APInt &value) {
  auto vector = dyn_cast<VectorType>(like.getType());
  return emitConstant(b, IntegerAttr::get(getElementTypeOrSelf(like), value),
                      vector ? vector.getNumElements() : 0);
}

Type Accumulator::partialType() const {
  if (isa<FloatType>(element) && !isExtreme())
    return registerType(element);
  return b.getIntegerType(8 * gk::accumulatorBytes(element));
}

Value Accumulator::emptyPartial(int64_t lanes) const {
  return lift(
      emitConstant(b, gk::identityOf(isLogarithmic ? ReduceKind::Max : kind, element), lanes));
}

/// Maps a float's bits to an integer of the same order, and back.
Value Accumulator::flipIfNegative(Value bits) const {
  unsigned width = partialType().getIntOrFloatBitWidth();
  Value sign = arith::ShRSIOp::create(b, bits, integerLike(b, bits, APInt(width, width - 1)));
  Value magnitude = integerLike(b, bits, APInt::getSignedMaxValue(width));
  return arith::XOrIOp::create(b, bits, arith::AndIOp::create(b, sign, magnitude));
}

Value Accumulator::lift(Value value) const {
  Type type = shapedLike(value, partialType());
  if (value.getType() == type)
    return value;
  if (isa<IntegerType>(element))
    return isUnsigned() ? arith::ExtUIOp::create(b, type, value).getResult()
                        : arith::ExtSIOp::create(b, type, value).getResult();
  Value key = flipIfNegative(arith::BitcastOp::create(b, type, value));
  return arith::AddIOp::create(b, key, nanRotation(key));
}

/// The NaNs lie at both ends of the keys. Adding this wraps those of the near end to the far one.
Value Accumulator::nanRotation(Value like) const {
  unsigned width = partialType().getIntOrFloatBitWidth();
  APInt count =
      APInt::getLowBitsSet(width, cast<FloatType>(registerType(element)).getFPMantissaWidth() - 1);
  return integerLike(b, like, kind == ReduceKind::Max ? -count : count);
}

Value Accumulator::toTotal(Value partial) const {
  if (!getElementTypeOrSelf(partial).isF32())
    return partial;
  return arith::ExtFOp::create(b, shapedLike(partial, b.getF64Type()), partial);
}

/// log(eˣ + eʸ). The difference of two equal infinities would be NaN.
static Lanes addLogarithms(Lanes x, Lanes y) {
  return maximum(x, y) + log1p(exp(select(x == y, 0, -abs(x - y))));
}

Value Accumulator::combine(Value x, Value y) const {
  if (isLogarithmic)
    return addLogarithms({b, x}, {b, y}).value();
  bool isReal = isa<FloatType>(element);
  switch (kind) {
  case ReduceKind::Sum:
    return isReal ? Value(arith::AddFOp::create(b, x, y)) : arith::AddIOp::create(b, x, y);
  case ReduceKind::Prod:
    return isReal ? Value(arith::MulFOp::create(b, x, y)) : arith::MulIOp::create(b, x, y);
  case ReduceKind::Max:
    return isUnsigned() ? Value(arith::MaxUIOp::create(b, x, y)) : arith::MaxSIOp::create(b, x, y);
  case ReduceKind::Min:
    return isUnsigned() ? Value(arith::MinUIOp::create(b, x, y)) : arith::MinSIOp::create(b, x, y);
  }
  llvm_unreachable("unknown reduction");
}

Value Accumulator::finish(Value total) const {
  Type type = shapedLike(total, registerType(element));
  if (isa<IntegerType>(element))
    return total.getType() == type ? total : arith::TruncIOp::create(b, type, total);
  if (isExtreme())
    return arith::BitcastOp::create(
        b, type, flipIfNegative(arith::SubIOp::create(b, total, nanRotation(total))));
  Type from = getElementTypeOrSelf(total);
  return from == element ? total : emitMap(b, gk::MapKind::Cast, total, from, element);
}

Value emitRankKey(Builder &b, Value value, Type element) {
  if (isa<FloatType>(element)) {
    Lanes x(b, value);
    value = select(isNan(x), kNan, x + 0).value();
  }
  Value key = Accumulator(b, ReduceKind::Max, element).lift(value);
  unsigned width = key.getType().getIntOrFloatBitWidth();
  if (element.isUnsignedInteger())
    key = arith::XOrIOp::create(b, key, integerLike(b, key, APInt::getSignedMinValue(width)));
  return width == 64 ? key : arith::ExtSIOp::create(b, b.getI64Type(), key);
}

} // namespace opweld::codegen
