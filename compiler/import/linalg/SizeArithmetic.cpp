// Follows integer arithmetic on sizes and loop positions symbolically.

#include "compiler/import/linalg/FunctionImporter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

#include <bit>

using namespace mlir;

namespace opweld::imports {
namespace {

using Maybe = std::optional<Size>;

/// Squaring doubles a polynomial's degree. Past this length of its text it is treated as data.
constexpr size_t kMaxSizeLength = 400;
/// No size comes near this. Such constants stand for "to the end" in a slice.
constexpr int64_t kHuge = int64_t(1) << 56;

bool isHuge(const Size &size) { return size.constant() > kHuge || size.constant() < -kHuge; }

/// Whether the terms of `size` come near the end of 64 bits when each symbol is `symbolValue`.
/// There a size saturates, and an integer wraps.
bool mayOverflow(const Size &size, double symbolValue) {
  struct Magnitude {
    double symbolValue;
    double constant(int64_t value) const { return std::abs(double(value)); }
    double symbol(unsigned) const { return symbolValue; }
    double apply(Size::Op op, double a, double b) const {
      return op == Size::Op::Mul        ? a * b
             : op == Size::Op::FloorDiv ? a / std::max(b, 1.0) + 1
                                        : a + b;
    }
  };
  return size.fold(Magnitude{symbolValue}) > double(kHuge);
}

unsigned bitsOf(Value value) { return elementFor(value.getType()).getIntOrFloatBitWidth(); }

Size isLess(const Size &a, const Size &b) {
  if (isHuge(a) || isHuge(b))
    return int64_t(a.constant() < b.constant());
  return gk::min(gk::max(b - a, 0), 1);
}

Size isNegative(const Size &a) { return a.isNonNegative() ? 0 : isLess(a, 0); }

/// The exclusive or of two conditions.
Size differ(const Size &a, const Size &b) { return a + b - 2 * a * b; }

Size compare(arith::CmpIPredicate predicate, const Size &a, const Size &b) {
  using enum arith::CmpIPredicate;
  if (predicate == eq || predicate == ne) {
    Size differs = isLess(a, b) + isLess(b, a);
    return predicate == ne ? differs : 1 - differs;
  }
  Size isStrict = llvm::is_contained({slt, ult, sge, uge}, predicate) ? isLess(a, b) : isLess(b, a);
  // Read as unsigned, two numbers of opposite signs are in the opposite order.
  if (predicate >= ult)
    isStrict = differ(isStrict, differ(isNegative(a), isNegative(b)));
  return llvm::is_contained({slt, ult, sgt, ugt}, predicate) ? isStrict : 1 - isStrict;
}

Maybe extreme(const Size &a, const Size &b, bool isMax) {
  if (isHuge(a) || isHuge(b))
    return (isLess(a, b) == 1) == isMax ? b : a;
  return isMax ? gk::max(a, b) : gk::min(a, b);
}

Maybe choose(FunctionImporter &importer, arith::SelectOp op) {
  Maybe condition = importer.sizeOf(op.getCondition());
  if (condition && condition->isConstant())
    return importer.sizeOf(*condition == 0 ? op.getFalseValue() : op.getTrueValue());
  Maybe a = importer.sizeOf(op.getTrueValue());
  Maybe b = importer.sizeOf(op.getFalseValue());
  if (!condition || !a || !b || isHuge(*a) || isHuge(*b))
    return std::nullopt;
  // A clamp stays one, since the product below would hide its bounds.
  if (*condition == isLess(*a, *b) || *condition == 1 - isLess(*b, *a))
    return gk::min(*a, *b);
  if (*condition == isLess(*b, *a) || *condition == 1 - isLess(*a, *b))
    return gk::max(*a, *b);
  return *b + *condition * (*a - *b);
}

Maybe onConditions(Operation *op, const Size &a, const Size &b) {
  return llvm::TypeSwitch<Operation *, Maybe>(op)
      .Case([&](arith::AndIOp) { return a * b; })
      .Case([&](arith::OrIOp) { return a + b - a * b; })
      .Case([&](arith::XOrIOp) { return differ(a, b); })
      .Case([&](arith::CmpIOp comparison) {
        // As a signed number, true is −1.
        return compare(comparison.getPredicate(), 0 - a, 0 - b);
      })
      .Default([](Operation *) { return std::nullopt; });
}

/// a & mask in two's complement, as a sum over the runs of ones in the mask.
Size maskedBy(const Size &a, int64_t mask) {
  if (mask < 0)
    return a - maskedBy(a, ~mask);
  Size kept = 0;
  while (mask != 0) {
    int64_t low = mask & -mask;
    int64_t high = (mask + low) & -(mask + low);
    kept += gk::floorDiv(a, low) * low - gk::floorDiv(a, high) * high;
    mask -= high - low;
  }
  // This shows the sign to later ops.
  return gk::max(kept, 0);
}

/// One operand must be a constant.
Maybe onBits(Operation *op, const Size &a, const Size &b) {
  if ((!a.isConstant() && !b.isConstant()) || mayOverflow(a, 0x1p20) || mayOverflow(b, 0x1p20))
    return std::nullopt;
  Size both = b.isConstant() ? maskedBy(a, b.constant()) : maskedBy(b, a.constant());
  return isa<arith::AndIOp>(op) ? both : a + b - both * (isa<arith::OrIOp>(op) ? 1 : 2);
}

Maybe shift(Operation *op, const Size &a, const Size &count) {
  int64_t limit = std::min<int64_t>(bitsOf(op->getResult(0)), std::countr_zero(uint64_t(kHuge)));
  if (!count.isConstant() || count.constant() < 0 || count.constant() >= limit)
    return std::nullopt;
  int64_t power = int64_t(1) << count.constant();
  if (isa<arith::ShLIOp>(op))
    return mayOverflow(a * power, 0x1p32) ? std::nullopt : Maybe(a * power);
  return isa<arith::ShRSIOp>(op) || a.isNonNegative() ? Maybe(gk::floorDiv(a, power))
                                                      : std::nullopt;
}

Maybe onIndices(TensorBuilder &builder, Operation *op, const Size &a, const Size &b) {
  if (isa<arith::MaxSIOp, arith::MinSIOp>(op))
    return extreme(a, b, isa<arith::MaxSIOp>(op));
  if (isHuge(a) || isHuge(b))
    return std::nullopt;
  if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op)) {
    Size result = isa<arith::MulIOp>(op) ? a * b : isa<arith::AddIOp>(op) ? a + b : a - b;
    return mayOverflow(result, 2) ? std::nullopt : Maybe(result);
  }
  if (isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
    return onBits(op, a, b);
  if (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op))
    return shift(op, a, b);
  if (!b.isNonNegative())
    return std::nullopt;
  // An unsigned op reads a negative number as a huge one. No size is the quotient of that.
  if (isa<arith::DivUIOp, arith::CeilDivUIOp>(op) &&
      !(bitsOf(op->getResult(0)) == 64 ? expanders::requireAtMost(builder, 0, a)
                                       : a.isNonNegative()))
    return std::nullopt;
  if (isa<arith::RemUIOp, arith::MaxUIOp, arith::MinUIOp>(op) && !a.isNonNegative())
    return std::nullopt;
  // So the −1 of a reshape comes out as the size that it stands for. A division by 0 is undefined.
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(op))
    if (Maybe exact = a.exactDiv(b))
      return exact;
  Size truncated = gk::floorDiv(gk::max(a, 0), b) - gk::floorDiv(gk::max(0 - a, 0), b);
  return llvm::TypeSwitch<Operation *, Maybe>(op)
      .Case([&](arith::DivSIOp) { return truncated; })
      .Case<arith::RemSIOp, arith::RemUIOp>([&](auto) { return a - truncated * b; })
      .Case<arith::FloorDivSIOp, arith::DivUIOp>([&](auto) { return gk::floorDiv(a, b); })
      .Case<arith::CeilDivSIOp, arith::CeilDivUIOp>([&](auto) { return gk::ceilDiv(a, b); })
      .Case([&](arith::MaxUIOp) { return gk::max(a, b); })
      .Case([&](arith::MinUIOp) { return gk::min(a, b); })
      .Default([](Operation *) { return std::nullopt; });
}

/// The low 32 bits of `a`, as a signed number.
Maybe wrapTo32Bits(const Size &a) {
  constexpr int64_t kHalf = int64_t(1) << 31;
  if (mayOverflow(a, 0x1p20))
    return std::nullopt;
  return a - gk::floorDiv(a + kHalf, 2 * kHalf) * (2 * kHalf);
}

Maybe convert(TensorBuilder &builder, Operation *op, const Size &a) {
  bool isUnsigned = isa<arith::IndexCastUIOp, arith::ExtUIOp>(op);
  if (!isUnsigned && !isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return std::nullopt;
  unsigned from = bitsOf(op->getOperand(0));
  unsigned to = bitsOf(op->getResult(0));
  bool keepsValue = from == 1 ? isUnsigned : !isUnsigned || from >= to || a.isNonNegative();
  if (!keepsValue || to < 32 || !llvm::isIntN(to, a.constant()))
    return std::nullopt;
  if (from <= to || a.isConstant())
    return a;
  // Front ends pass shapes around in i32. Such a size stays as it is, so that it still equals the
  // others, and each call checks that it fits.
  if (a.isNonNegative() && a.estimate() <= gk::Size::kTypicalSymbol * gk::Size::kTypicalSymbol &&
      expanders::requireAtMost(builder, a, INT32_MAX))
    return a;
  return wrapTo32Bits(a);
}

/// The results of the map of an `affine.apply`, `affine.min` or `affine.max`.
std::optional<SmallVector<Linear>> applyMap(FunctionImporter &importer, Operation *op) {
  AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
  SmallVector<Linear> operands;
  for (Value value : op->getOperands())
    if (std::optional<Linear> linear = importer.linearOf(value))
      operands.push_back(*linear);
  SmallVector<Linear> results;
  if (operands.size() == op->getNumOperands())
    for (AffineExpr expression : map.getResults())
      if (std::optional<Linear> linear = Linear::of(expression, operands, map.getNumDims()))
        results.push_back(*linear);
  return results.empty() || results.size() < map.getNumResults() ? std::nullopt
                                                                 : std::optional(results);
}

Maybe evaluateAffine(FunctionImporter &importer, Operation *op) {
  std::optional<SmallVector<Linear>> results = applyMap(importer, op);
  if (!results || !llvm::all_of(*results, [](const Linear &x) { return x.steps.empty(); }))
    return std::nullopt;
  Maybe size = results->front().offset;
  for (const Linear &result : *results)
    size = extreme(*size, result.offset, op->getName().getStringRef() == "affine.max");
  return size;
}

Maybe evaluateAny(FunctionImporter &importer, Operation *op) {
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return choose(importer, select);
  if (llvm::is_contained({"affine.apply", "affine.min", "affine.max"},
                         op->getName().getStringRef()))
    return evaluateAffine(importer, op);
  Maybe a = op->getNumOperands() > 0 ? importer.sizeOf(op->getOperand(0)) : std::nullopt;
  if (a && op->getNumOperands() == 1)
    return convert(importer.builder, op, *a);
  Maybe b = a && op->getNumOperands() == 2 ? importer.sizeOf(op->getOperand(1)) : std::nullopt;
  if (!b)
    return std::nullopt;
  unsigned bits = bitsOf(op->getOperand(0));
  if (bits == 1)
    return onConditions(op, *a, *b);
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(comparison.getPredicate(), *a, *b);
  Maybe result = bits >= 32 ? onIndices(importer.builder, op, *a, *b) : std::nullopt;
  bool mayWrap = bits == 32 && isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp>(op);
  return result && mayWrap ? wrapTo32Bits(*result) : result;
}

/// `size == 1 ? 0 : position`, with which torch-mlir broadcasts an axis of a run-time size. It is
/// the position itself if its loop has that size.
std::optional<Linear> positionUnlessSingle(FunctionImporter &importer, arith::SelectOp op) {
  Maybe condition = importer.sizeOf(op.getCondition());
  if (condition && condition->isConstant())
    return importer.linearOf(*condition == 0 ? op.getFalseValue() : op.getTrueValue());
  std::optional<Linear> position = importer.linearOf(op.getFalseValue());
  if (!position || position->offset != 0 || position->steps.size() != 1 ||
      importer.sizeOf(op.getTrueValue()) != Size(0))
    return std::nullopt;
  Size extent = importer.loops()->extents[position->steps.begin()->first];
  Maybe isSingle = compare(arith::CmpIPredicate::eq, importer.builder.symbols.resolve(extent), 1);
  return condition == isSingle ? position : std::nullopt;
}

bool givesOneInteger(Operation *op) {
  return op->getNumResults() == 1 && op->getResult(0).getType().isIntOrIndex();
}

} // namespace

Maybe evaluateSize(FunctionImporter &importer, Operation *op) {
  Maybe size = givesOneInteger(op) ? evaluateAny(importer, op) : std::nullopt;
  return size && size->str().size() <= kMaxSizeLength ? size : std::nullopt;
}

std::optional<Linear> evaluateLinear(FunctionImporter &importer, Operation *op) {
  if (!givesOneInteger(op) || bitsOf(op->getResult(0)) != 64 || op->getNumOperands() == 0)
    return std::nullopt;
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return positionUnlessSingle(importer, select);
  if (op->getName().getStringRef() == "affine.apply") {
    std::optional<SmallVector<Linear>> results = applyMap(importer, op);
    return results ? std::optional(results->front()) : std::nullopt;
  }
  std::optional<Linear> a = importer.linearOf(op->getOperand(0));
  if (isa<arith::IndexCastOp>(op))
    return bitsOf(op->getOperand(0)) == 64 ? a : std::nullopt;
  if (!a || !isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return std::nullopt;
  std::optional<Linear> b = importer.linearOf(op->getOperand(1));
  if (b && isa<arith::SubIOp>(op))
    b = Linear::product(*b, {-1});
  if (!b)
    return std::nullopt;
  return isa<arith::MulIOp>(op) ? Linear::product(*a, *b) : Linear::sum(*a, *b);
}

} // namespace opweld::imports
