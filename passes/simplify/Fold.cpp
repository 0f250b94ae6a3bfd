#include "passes/simplify/Fold.h"

#include <cmath>

using namespace mlir;

namespace opweld {
namespace {

using gk::MapKind;

APFloat convert(APFloat value, const llvm::fltSemantics &semantics) {
  bool losesInfo = false;
  value.convert(semantics, APFloat::rmNearestTiesToEven, &losesInfo);
  return value;
}

TypedAttr rounded(const APFloat &value, FloatType type) {
  return FloatAttr::get(type, convert(value, type.getFloatSemantics()));
}

TypedAttr foldCast(TypedAttr operand, Type result) {
  auto real = dyn_cast<FloatType>(result);
  if (auto value = dyn_cast<FloatAttr>(operand))
    return real ? rounded(value.getValue(), real) : TypedAttr();
  APInt value = cast<IntegerAttr>(operand).getValue();
  bool isSigned = !operand.getType().isUnsignedInteger() && value.getBitWidth() > 1;
  if (real) {
    APFloat converted(real.getFloatSemantics());
    converted.convertFromAPInt(value, isSigned, APFloat::rmNearestTiesToEven);
    return FloatAttr::get(real, converted);
  }
  unsigned bits = result.getIntOrFloatBitWidth();
  if (bits == 1)
    return IntegerAttr::get(result, APInt(1, !value.isZero()));
  return IntegerAttr::get(result, isSigned ? value.sextOrTrunc(bits) : value.zextOrTrunc(bits));
}

TypedAttr foldBitcast(TypedAttr operand, Type result) {
  auto value = dyn_cast<FloatAttr>(operand);
  APInt bits = value ? value.getValue().bitcastToAPInt() : cast<IntegerAttr>(operand).getValue();
  if (auto real = dyn_cast<FloatType>(result))
    return FloatAttr::get(real, APFloat(real.getFloatSemantics(), bits));
  return IntegerAttr::get(result, bits);
}

/// Kernels compute 16-bit floats in f32 and then round, and so does this.
TypedAttr foldFloats(MapKind kind, ArrayRef<TypedAttr> operands, FloatType type) {
  const llvm::fltSemantics &wide = type.isF64() ? APFloat::IEEEdouble() : APFloat::IEEEsingle();
  auto operand = [&](size_t k) { return convert(cast<FloatAttr>(operands[k]).getValue(), wide); };
  switch (kind) {
  case MapKind::Add:
    return rounded(operand(0) + operand(1), type);
  case MapKind::Sub:
    return rounded(operand(0) - operand(1), type);
  case MapKind::Mul:
    return rounded(operand(0) * operand(1), type);
  case MapKind::Div:
    return rounded(operand(0) / operand(1), type);
  case MapKind::Neg:
    return rounded(-operand(0), type);
  case MapKind::Abs:
    return rounded(abs(operand(0)), type);
  case MapKind::Max:
    return rounded(maximum(operand(0), operand(1)), type);
  case MapKind::Min:
    return rounded(minimum(operand(0), operand(1)), type);
  case MapKind::Sqrt:
    // f64 has more than twice the digits of f32, so rounding twice does no harm.
    return rounded(convert(APFloat(std::sqrt(operand(0).convertToDouble())), wide), type);
  default:
    return {};
  }
}

TypedAttr foldTruth(MapKind kind, ArrayRef<TypedAttr> operands, Type type) {
  auto truth = [&](bool value) { return IntegerAttr::get(type, APInt(1, value)); };
  auto holds = [](TypedAttr operand) { return !cast<IntegerAttr>(operand).getValue().isZero(); };
  if (kind == MapKind::And || kind == MapKind::Or)
    return truth(kind == MapKind::And ? llvm::all_of(operands, holds)
                                      : llvm::any_of(operands, holds));
  auto left = dyn_cast<FloatAttr>(operands.front());
  if (!left || (kind != MapKind::Equal && kind != MapKind::NotEqual))
    return {};
  bool areEqual = left.getValue() == cast<FloatAttr>(operands.back()).getValue();
  return truth(areEqual == (kind == MapKind::Equal));
}

} // namespace

TypedAttr foldMap(MapKind kind, ArrayRef<TypedAttr> operands, Type result) {
  if (kind == MapKind::Cast)
    return foldCast(operands.front(), result);
  if (kind == MapKind::Bitcast)
    return foldBitcast(operands.front(), result);
  if (kind == MapKind::Select)
    return operands[cast<IntegerAttr>(operands[0]).getValue().isZero() ? 2 : 1];
  if (result.isInteger(1))
    return foldTruth(kind, operands, result);
  auto real = dyn_cast<FloatType>(result);
  return real ? foldFloats(kind, operands, real) : TypedAttr();
}

/// It folds with 1 for each size, and without recursion, as a chain of ops may be very long.
bool foldsForFixedSizes(Value value) {
  DenseMap<Value, TypedAttr> folded;
  for (SmallVector<Value> pending{value}; !pending.empty();) {
    Value next = pending.back();
    Operation *op = next.getDefiningOp();
    TypedAttr number = gk::splatOf(next);
    if (isa_and_nonnull<gk::SizeOp>(op))
      number = IntegerAttr::get(gk::elementOf(next), 1);
    if (!number && op && (gk::isView(op) || isa<gk::MapOp>(op))) {
      auto operands =
          llvm::map_to_vector(op->getOperands(), [&](Value x) { return folded.lookup(x); });
      if (const auto *missing = llvm::find(operands, TypedAttr()); missing != operands.end()) {
        pending.push_back(op->getOperand(missing - operands.begin()));
        continue;
      }
      auto map = dyn_cast<gk::MapOp>(op);
      number = map ? foldMap(map.getKind(), operands, gk::elementOf(next)) : operands.front();
    }
    if (!number)
      return false;
    folded[pending.pop_back_val()] = number;
  }
  return true;
}

} // namespace opweld
