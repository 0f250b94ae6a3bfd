#include "compiler/import/linalg/Ranges.h"

#include "expanders/ElementTypes.h"
#include "ir/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/Instructions.h"

using namespace mlir;
using namespace opweld::expanders;
using llvm::ConstantRange;

namespace opweld::imports {
namespace {

using enum gk::MapKind;

/// Bounds the recursion. What lies deeper may have any value.
constexpr int kMaxDepth = 32;

struct Comparison {
  gk::MapKind kind;
  llvm::CmpInst::Predicate onUnsigned;
  arith::CmpFPredicate onFloats;
};

constexpr Comparison kComparisons[] = {
    {Equal, llvm::CmpInst::ICMP_EQ, arith::CmpFPredicate::OEQ},
    {NotEqual, llvm::CmpInst::ICMP_NE, arith::CmpFPredicate::UNE},
    {Less, llvm::CmpInst::ICMP_ULT, arith::CmpFPredicate::OLT},
    {LessEqual, llvm::CmpInst::ICMP_ULE, arith::CmpFPredicate::OLE},
    {Greater, llvm::CmpInst::ICMP_UGT, arith::CmpFPredicate::OGT},
    {GreaterEqual, llvm::CmpInst::ICMP_UGE, arith::CmpFPredicate::OGE},
};

unsigned bitsOf(Value value) { return gk::elementOf(value).getIntOrFloatBitWidth(); }
bool isSigned(Value value) { return bitsOf(value) > 1 && gk::elementOf(value).isSignlessInteger(); }
ConstantRange truth(bool holds) { return {APInt(1, holds)}; }
ConstantRange anything(Value value) { return ConstantRange::getFull(bitsOf(value)); }

/// From 0 to below `end`. A run-time end may be any size.
ConstantRange upTo(const gk::Size &end) {
  int64_t bound = end.isConstant() ? end.constant() : INT64_MAX;
  return ConstantRange::getNonEmpty(APInt(64, 0), APInt(64, bound));
}

ConstantRange rangeOfElements(gk::ConstantOp op) {
  auto dense = dyn_cast<DenseIntElementsAttr>(op.getValue());
  if (!dense || dense.empty())
    return anything(op);
  auto isLess = [&](const APInt &a, const APInt &b) { return isSigned(op) ? a.slt(b) : a.ult(b); };
  APInt low = *dense.begin();
  APInt high = low;
  for (const APInt &element :
       llvm::make_range(dense.begin(), dense.isSplat() ? dense.begin() : dense.end())) {
    low = std::min(low, element, isLess);
    high = std::max(high, element, isLess);
  }
  return ConstantRange::getNonEmpty(low, high + 1);
}

class RangeFinder {
public:
  ConstantRange find(Value value);

private:
  ConstantRange compute(Operation *op);
  ConstantRange compare(gk::MapOp op, const Comparison &comparison);
  ConstantRange compute(gk::MapOp op);
  ConstantRange combine(gk::MapOp op, const ConstantRange &a, const ConstantRange &b);

  DenseMap<Value, ConstantRange> known;
  int depth = 0;
};

ConstantRange RangeFinder::find(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  if (!value.getDefiningOp() || depth == kMaxDepth)
    return anything(value);
  ++depth;
  ConstantRange range =
      value.getDefiningOp<gk::CompositeOp>() ? anything(value) : compute(value.getDefiningOp());
  --depth;
  // LLVM gives no values for a division by zero, where a kernel gives one.
  return known.try_emplace(value, range.isEmptySet() ? anything(value) : range).first->second;
}

ConstantRange RangeFinder::compute(Operation *op) {
  Value result = op->getResult(0);
  return llvm::TypeSwitch<Operation *, ConstantRange>(op)
      .Case(rangeOfElements)
      .Case([&](gk::IotaOp) { return upTo(gk::shapeOf(result).front()); })
      .Case([&](gk::SizeOp size) {
        gk::Size value = size.getValue().getValue();
        return value.isNonNegative() ? upTo(value + 1) : anything(result);
      })
      .Case<gk::ReshapeOp, gk::BroadcastOp, gk::TransposeOp, gk::SliceOp>(
          [&](auto view) { return find(view.getSource()); })
      .Case([&](gk::GatherOp gather) {
        return find(gather.getSource()).unionWith(APInt(bitsOf(result), 0));
      })
      .Case([&](gk::PadOp pad) {
        return find(pad.getSource()).unionWith(cast<IntegerAttr>(pad.getFill()).getValue());
      })
      .Case([&](gk::ConcatOp concat) {
        ConstantRange range = ConstantRange::getEmpty(bitsOf(result));
        for (Value part : concat.getInputs())
          range = range.unionWith(find(part));
        return range;
      })
      .Case([&](gk::MapOp map) { return compute(map); })
      .Default([&](Operation *) { return anything(result); });
}

ConstantRange RangeFinder::compare(gk::MapOp op, const Comparison &comparison) {
  Value left = op.getOperand(0);
  Value right = op.getOperand(1);
  if (isFloat(gk::elementOf(left))) {
    auto a = cast_or_null<FloatAttr>(gk::splatOf(left));
    auto b = cast_or_null<FloatAttr>(gk::splatOf(right));
    return a && b ? truth(arith::applyCmpPredicate(comparison.onFloats, a.getValue(), b.getValue()))
                  : anything(op);
  }
  llvm::CmpInst::Predicate predicate = comparison.onUnsigned;
  if (isSigned(left))
    predicate = llvm::ICmpInst::getSignedPredicate(predicate);
  for (bool holds : {true, false})
    if (find(left).icmp(holds ? predicate : llvm::CmpInst::getInversePredicate(predicate),
                        find(right)))
      return truth(holds);
  return anything(op);
}

ConstantRange RangeFinder::combine(gk::MapOp op, const ConstantRange &a, const ConstantRange &b) {
  bool isDivisorPositive = isSigned(op) ? b.isAllPositive() : !b.getUnsignedMin().isZero();
  bool isAsUnsigned = isDivisorPositive && (!isSigned(op) || a.isAllNonNegative());
  switch (op.getKind()) {
  case Add:
    return a.add(b);
  case Sub:
    return a.sub(b);
  case Mul:
    return a.multiply(b);
  case Max:
    return isSigned(op) ? a.smax(b) : a.umax(b);
  case Min:
    return isSigned(op) ? a.smin(b) : a.umin(b);
  case And:
    return a.binaryAnd(b);
  case Or:
    return a.binaryOr(b);
  case Xor:
    return a.binaryXor(b);
  case ShiftLeft:
  case ShiftRight:
    // LLVM gives no values for a count past the width, where a kernel gives one.
    if (b.getUnsignedMax().uge(bitsOf(op)))
      return anything(op);
    return op.getKind() == ShiftLeft ? a.shl(b) : isSigned(op) ? a.ashr(b) : a.lshr(b);
  case Div:
  case FloorDiv:
    return isAsUnsigned ? a.udiv(b) : anything(op);
  case Mod:
    return isAsUnsigned ? a.urem(b) : isDivisorPositive ? a.srem(b) : anything(op);
  case FloorMod:
    return isDivisorPositive ? (isAsUnsigned ? a : anything(op)).urem(b) : anything(op);
  default:
    return anything(op);
  }
}

ConstantRange RangeFinder::compute(gk::MapOp op) {
  for (const Comparison &comparison : kComparisons)
    if (op.getKind() == comparison.kind)
      return compare(op, comparison);
  Value first = op.getOperand(0);
  if (isFloat(gk::elementOf(first)))
    return anything(op);
  ConstantRange a = find(first);
  switch (op.getKind()) {
  case Cast:
    if (bitsOf(op) == 1)
      return a.contains(APInt(bitsOf(first), 0)) ? anything(op) : truth(true);
    return isSigned(first) ? a.sextOrTrunc(bitsOf(op)) : a.zextOrTrunc(bitsOf(op));
  case Not:
    return a.binaryNot();
  case Abs:
    return isSigned(op) ? a.abs() : a;
  case Select:
    if (const APInt *condition = a.getSingleElement())
      return find(op.getOperand(condition->isZero() ? 2 : 1));
    return find(op.getOperand(1)).unionWith(find(op.getOperand(2)));
  default:
    return op.getNumOperands() == 2 ? combine(op, a, find(op.getOperand(1))) : anything(op);
  }
}

} // namespace

ConstantRange rangeOf(Value value) { return RangeFinder().find(value); }

} // namespace opweld::imports
