#include "passes/simplify/CanonicalNans.h"

#include "ir/Graph.h"
#include "passes/simplify/NanTracer.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

using enum MapKind;

bool isFloat(Value value) { return isa<FloatType>(elementOf(value)); }
unsigned widthOf(Value value) { return elementOf(value).getIntOrFloatBitWidth(); }

bool isMap(Operation *op, MapKind kind) {
  auto map = dyn_cast_or_null<MapOp>(op);
  return map && map.getKind() == kind;
}

/// Whether each element is one of an operand, or a fill value.
bool onlyMoves(Operation *op) {
  return isView(op) || isMove(op) || isa<UpdateOp>(op) || isMap(op, Copy);
}

SmallVector<Value> floatOperands(Operation *op) {
  return llvm::filter_to_vector(op->getOperands(), isFloat);
}

/// Zero for an op that has none.
APFloat fillOf(Operation *op) {
  if (auto pad = dyn_cast<PadOp>(op))
    return cast<FloatAttr>(pad.getFill()).getValue();
  return APFloat::getZero(cast<FloatType>(elementOf(op->getResult(0))).getFloatSemantics());
}

/// Which NaNs a tensor may hold.
struct Origins {
  bool given = false;
  bool computed = false;
  /// It has only been moved since it was given, so a plain bit cast reads it faithfully.
  bool isUntouched = true;
};

/// A tensor of floats, as bits and a mask.
struct Pattern {
  /// Unspecified where `isComputed`.
  Value bits;
  Value isComputed;
};

/// What the ops of one kind see of floats. It builds only what they ask for, at the builder.
class NanReader {
public:
  /// A cast between floats is arithmetic, except that `copysign` still finds a given NaN's sign.
  NanReader(ImplicitLocOpBuilder &b, MapKind reader) : b(b), readsOnlySigns(reader == CopySign) {}

  /// Takes the block's floats in the order of their definitions.
  void define(Value value) { origins[value] = findOrigins(value); }
  bool canReadPlainly(Value value) const;

  /// Integers with the bits of `value`, or of the canonical NaN.
  Value bitsOf(Value value);
  /// Floats with the signs of those, and no NaN.
  Value signsOf(Value value);

private:
  bool passesNansOn(Operation *op) const;
  Origins findOrigins(Value value) const;
  /// Whether its pattern is built from those of its operands.
  bool needsOperands(Value value) const;
  Pattern patternOf(Value value);
  Pattern readWhole(Value value);
  Pattern repeatMap(MapOp op);
  Pattern repeatMove(Operation *op);

  Value map(MapKind kind, Type element, ValueRange operands) {
    return MapOp::create(b, tensorType(shapeOf(operands.front()), element), kind, operands);
  }
  Value map(MapKind kind, ValueRange operands) {
    return map(kind, elementOf(operands.back()), operands);
  }
  Value splat(Value like, TypedAttr number);
  Value splat(Value like, const APInt &bits) { return splat(like, integer(bits)); }
  Value real(Value like, double x) { return splat(like, FloatAttr::get(elementOf(like), x)); }
  Value isNegative(Value bits);
  TypedAttr integer(const APInt &bits) {
    return IntegerAttr::get(b.getIntegerType(bits.getBitWidth()), bits);
  }

  ImplicitLocOpBuilder &b;
  bool readsOnlySigns;
  /// The floats that `signsOf` makes are missing, and hold no NaN.
  DenseMap<Value, Origins> origins;
  DenseMap<Value, Pattern> patterns;
};

Value NanReader::splat(Value like, TypedAttr number) {
  RankedTensorType scalar = tensorType({}, number.getType());
  Value constant = ConstantOp::create(b, scalar, DenseElementsAttr::get(scalar, Attribute(number)));
  return BroadcastOp::create(b, tensorType(shapeOf(like), number.getType()), constant);
}

Value NanReader::isNegative(Value bits) {
  return map(Less, b.getI1Type(), {bits, splat(bits, APInt::getZero(widthOf(bits)))});
}

bool NanReader::passesNansOn(Operation *op) const {
  if (isMap(op, Cast))
    return readsOnlySigns || op->getOperand(0).getType() == op->getResult(0).getType();
  return onlyMoves(op) || isMap(op, Select) || isMap(op, Neg) || isMap(op, Abs);
}

Origins NanReader::findOrigins(Value value) const {
  Operation *op = value.getDefiningOp();
  if (auto number = dyn_cast_or_null<FloatAttr>(splatOf(value)))
    return {.given = number.getValue().isNaN()};
  if (!op || isa<ConstantOp>(op) || isMap(op, Bitcast))
    return {.given = true};
  // It gives a computed NaN a sign that must stay.
  if (isMap(op, CopySign)) {
    Origins magnitude = origins.lookup(op->getOperand(0));
    return {.given = magnitude.given || magnitude.computed, .isUntouched = false};
  }
  if (!passesNansOn(op))
    return {.computed = !floatOperands(op).empty()};
  Origins found{.given = fillOf(op).isNaN(), .isUntouched = onlyMoves(op)};
  for (Value operand : floatOperands(op)) {
    Origins part = origins.lookup(operand);
    found.given |= part.given;
    found.computed |= part.computed;
    found.isUntouched &= part.isUntouched;
  }
  return found;
}

bool NanReader::needsOperands(Value value) const {
  Origins found = origins.lookup(value);
  return found.given && (found.computed || !found.isUntouched);
}

bool NanReader::canReadPlainly(Value value) const {
  return !origins.lookup(value).computed && !needsOperands(value);
}

Pattern NanReader::readWhole(Value value) {
  return {map(Bitcast, b.getIntegerType(widthOf(value)), value),
          origins.lookup(value).computed ? map(IsNan, b.getI1Type(), value)
                                         : splat(value, b.getBoolAttr(false))};
}

/// The same move or selection, of the operands' patterns.
Pattern NanReader::repeatMove(Operation *op) {
  Value value = op->getResult(0);
  auto repeat = [&](Value Pattern::*part, TypedAttr fill) {
    IRMapping parts;
    for (Value operand : floatOperands(op))
      parts.map(operand, patterns.at(operand).*part);
    Value copy = b.clone(*op, parts)->getResult(0);
    copy.setType(tensorType(shapeOf(value), fill.getType()));
    if (auto pad = copy.getDefiningOp<PadOp>())
      pad.setFillAttr(fill);
    return copy;
  };
  TypedAttr no = b.getBoolAttr(false);
  return {repeat(&Pattern::bits, integer(fillOf(op).bitcastToAPInt())),
          origins.lookup(value).computed ? repeat(&Pattern::isComputed, no) : splat(value, no)};
}

Pattern NanReader::repeatMap(MapOp op) {
  Value x = op.getInputs().front();
  auto [bits, isComputed] = patterns.at(x);
  APInt sign = APInt::getSignMask(widthOf(op));
  switch (op.getKind()) {
  case Neg:
    return {map(Xor, {bits, splat(op, sign)}), isComputed};
  case Abs:
    return {map(And, {bits, splat(op, ~sign)}), isComputed};
  case CopySign: {
    // Its sign operand has been made plain to read.
    Value signs = map(And, {readWhole(op.getInputs()[1]).bits, splat(op, sign)});
    return {map(Or, {map(And, {bitsOf(x), splat(op, ~sign)}), signs}),
            splat(op, b.getBoolAttr(false))};
  }
  default: // A cast.
    if (x.getType() == op.getType())
      return {bits, isComputed};
    return {map(Select, {isNegative(bits), splat(op, sign), splat(op, ~sign)}), isComputed};
  }
}

/// Without recursion, as a chain of ops may be very long.
Pattern NanReader::patternOf(Value value) {
  for (SmallVector<Value> pending{value}; !pending.empty();) {
    Value next = pending.back();
    Operation *op = next.getDefiningOp();
    if (patterns.contains(next)) {
      pending.pop_back();
    } else if (!needsOperands(next)) {
      patterns.insert({next, readWhole(next)});
    } else if (auto missing = llvm::filter_to_vector(
                   floatOperands(op), [&](Value x) { return !patterns.contains(x); });
               !missing.empty()) {
      pending.append(missing);
    } else {
      bool moves = onlyMoves(op) || isMap(op, Select);
      patterns.insert({next, moves ? repeatMove(op) : repeatMap(cast<MapOp>(op))});
    }
  }
  return patterns.at(value);
}

Value NanReader::bitsOf(Value value) {
  auto [bits, isComputed] = patternOf(value);
  APFloat nan = APFloat::getQNaN(cast<FloatType>(elementOf(value)).getFloatSemantics());
  return map(Select, {isComputed, splat(value, nan.bitcastToAPInt()), bits});
}

Value NanReader::signsOf(Value value) {
  if (needsOperands(value))
    return map(Select, {isNegative(bitsOf(value)), real(value, -1), real(value, 1)});
  return map(Select, {map(IsNan, b.getI1Type(), value), real(value, 1), value});
}

} // namespace

void canonicalizeNans(Block &block) {
  if (llvm::none_of(block,
                    [](Operation &op) { return isMap(&op, Bitcast) || isMap(&op, CopySign); }))
    return;
  ImplicitLocOpBuilder b(block.getParentOp()->getLoc(), block.getParentOp()->getContext());
  NanReader bits(b, Bitcast), signs(b, CopySign);
  auto define = [&](ValueRange values) {
    for (Value value : llvm::make_filter_range(values, isFloat)) {
      bits.define(value);
      signs.define(value);
    }
  };
  define(block.getArguments());
  SmallVector<std::pair<Operation *, Value>> harmless;
  for (Operation &op : block) {
    b.setInsertionPoint(&op);
    b.setLoc(op.getLoc());
    Value x = op.getNumOperands() > 0 ? op.getOperands().back() : Value();
    if (isMap(&op, Bitcast) && isFloat(x) && !bits.canReadPlainly(x))
      op.setOperand(0, bits.bitsOf(x));
    if (isMap(&op, CopySign) && !signs.canReadPlainly(x)) {
      if (followsNans(op.getOperand(0), x))
        harmless.emplace_back(&op, x);
      op.setOperand(1, signs.signsOf(x));
    }
    define(op.getResults());
  }
  // These hand a NaN's sign only to a NaN, as in `Trunc`. Its readers have found it without them.
  for (auto [op, sign] : harmless)
    op->setOperand(1, sign);
  eraseDeadOps(block);
}

} // namespace opweld
