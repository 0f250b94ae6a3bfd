#include "ir/MapKind.h"

using namespace mlir;

namespace opweld::gk {

using enum MapKind;

MapInfo infoOf(MapKind kind) {
  switch (kind) {
  case Copy:
    return {1, Domain::Any, false, 0};
  case Cast:
    return {1, Domain::Any, false, 2};
  case Select:
    return {3, Domain::Any, false, 1};
  case Add:
  case Sub:
  case Mul:
    return {2, Domain::Number, false, 1};
  case Div:
    return {2, Domain::Number, false, 8};
  case FloorDiv:
  case FloorMod:
  case Mod:
  case Pow:
    return {2, Domain::Number, false, 100};
  case Max:
  case Min:
    return {2, Domain::Any, false, 3};
  case Bitcast:
  case Neg:
  case Abs:
  case Sign:
    return {1, Domain::Number, false, 1};
  case Fma:
    return {3, Domain::Float, false, 1};
  case CopySign:
    return {2, Domain::Float, false, 1};
  case Atan2:
  case Hypot:
    return {2, Domain::Float, false, 50};
  case Floor:
  case Round:
    return {1, Domain::Float, false, 1};
  case Sqrt:
    return {1, Domain::Float, false, 10};
  case Rsqrt:
  case Exp:
    return {1, Domain::Float, false, 18};
  case Expm1:
  case Log:
  case Log2:
  case Log10:
  case Log1p:
  case Tanh:
  case Erf:
    return {1, Domain::Float, false, 30};
  case Sin:
  case Cos:
  case Asin:
  case Acos:
  case Atan:
  case Asinh:
  case Acosh:
    return {1, Domain::Float, false, 50};
  case Equal:
  case NotEqual:
  case Less:
  case LessEqual:
  case Greater:
  case GreaterEqual:
    return {2, Domain::Any, true, 1};
  case IsNan:
  case IsInf:
  case IsFinite:
    return {1, Domain::Float, true, 2};
  case And:
  case Or:
  case Xor:
    return {2, Domain::Bits, false, 1};
  case ShiftLeft:
  case ShiftRight:
    return {2, Domain::Integer, false, 1};
  case Not:
    return {1, Domain::Bits, false, 1};
  }
  llvm_unreachable("unknown elementwise function");
}

bool contains(Domain domain, Type element) {
  if (domain == Domain::Float)
    return isa<FloatType>(element);
  if (domain == Domain::Bits)
    return isa<IntegerType>(element);
  if (domain == Domain::Integer && !isa<IntegerType>(element))
    return false;
  return domain == Domain::Any || !element.isInteger(1);
}

StringRef describe(Domain domain) {
  switch (domain) {
  case Domain::Any:
    return "any";
  case Domain::Number:
    return "integer or floating-point";
  case Domain::Float:
    return "floating-point";
  case Domain::Bits:
    return "bool or integer";
  case Domain::Integer:
    return "integer";
  }
  llvm_unreachable("unknown domain");
}

MapKind combinerOf(ReduceKind kind) {
  switch (kind) {
  case ReduceKind::Sum:
    return MapKind::Add;
  case ReduceKind::Prod:
    return MapKind::Mul;
  case ReduceKind::Max:
    return MapKind::Max;
  case ReduceKind::Min:
    return MapKind::Min;
  }
  llvm_unreachable("unknown reduction");
}

TypedAttr identityOf(ReduceKind kind, Type element) {
  bool isExtreme = kind == ReduceKind::Max || kind == ReduceKind::Min;
  int neutral = kind == ReduceKind::Prod ? 1 : 0;
  if (auto real = dyn_cast<FloatType>(element))
    return isExtreme ? FloatAttr::get(real, APFloat::getInf(real.getFloatSemantics(),
                                                            /*Negative=*/kind == ReduceKind::Max))
                     : FloatAttr::get(real, neutral);
  unsigned bits = element.getIntOrFloatBitWidth();
  if (!isExtreme)
    return IntegerAttr::get(element, APInt(bits, neutral));
  bool isSigned = !element.isUnsignedInteger() && bits > 1;
  APInt lowest = isSigned ? APInt::getSignedMinValue(bits) : APInt::getMinValue(bits);
  return IntegerAttr::get(element, kind == ReduceKind::Max ? lowest : ~lowest);
}

} // namespace opweld::gk
