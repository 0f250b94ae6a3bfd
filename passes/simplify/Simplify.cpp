// One walk in order of definition, so that each rule sees operands that are already simple.

#include "ir/Graph.h"
#include "ir/Images.h"
#include "ir/MapKind.h"
#include "passes/Passes.h"
#include "passes/simplify/BlockMoments.h"
#include "passes/simplify/CanonicalNans.h"
#include "passes/simplify/Fold.h"
#include "passes/simplify/Slices.h"
#include "passes/simplify/Updates.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "passes/Passes.h.inc"

namespace {

/// Each rule returns what replaces its op, or null.
class Simplifier {
public:
  explicit Simplifier(Operation *op) : b(op->getLoc(), op), type(op->getResult(0).getType()) {}

  Value simplify(Operation *op);

private:
  Value simplifyView(Operation *op);
  Value simplify(TransposeOp op);
  Value simplify(ReduceOp op);
  Value simplify(MapOp op);
  Value simplify(DotOp op);
  Value simplify(SliceOp op);
  Value simplify(PadOp op);
  Value simplify(ConcatOp op);
  Value simplify(UpdateOp op);
  Value mapBeforeBroadcast(MapOp op);
  Value simplifyCast(Value source);
  Value simplifyBitcast(Value source);
  Value simplifyByConstant(MapKind kind, Value x, const APFloat &constant);
  Value simplifyPower(Value x, double n);
  Value simplifyPowerOfSizes(Value x, Value exponent);

  Value splat(TypedAttr value);
  Value number(double value) { return splat(FloatAttr::get(element(), value)); }
  Value reshape(Value source);
  Value loneTerm(Value term);
  Value equals(Value x, double value) {
    return MapOp::create(b, tensorType(shapeOf(type), b.getI1Type()), MapKind::Equal,
                         ValueRange{x, number(value)});
  }
  Value map(MapKind kind, ValueRange operands) { return MapOp::create(b, type, kind, operands); }
  Type element() const { return cast<ShapedType>(type).getElementType(); }

  ImplicitLocOpBuilder b;
  Type type;
};

Value Simplifier::splat(TypedAttr value) {
  RankedTensorType scalar = tensorType({}, element());
  Value constant = ConstantOp::create(b, scalar, DenseElementsAttr::get(scalar, Attribute(value)));
  return type == scalar ? constant : BroadcastOp::create(b, type, constant);
}

Value Simplifier::reshape(Value source) {
  // Counts that differ here are equal only by a run-time check, and checks do not chain.
  if (Value root = stripReshapes(source); elementCount(root) == product(shapeOf(type)))
    source = root;
  return source.getType() == type ? source : ReshapeOp::create(b, type, source);
}

Value Simplifier::simplify(TransposeOp op) {
  Value source = op.getSource();
  SmallVector<int64_t> permutation(op.getPermutation());
  auto inner = source.getDefiningOp<TransposeOp>();
  if (inner) {
    source = inner.getSource();
    permutation = applyPermutation(inner.getPermutation(), permutation);
  }
  Shape shape = shapeOf(source);
  if (llvm::is_sorted(
          llvm::filter_to_vector(permutation, [&](int64_t d) { return shape[d] != 1; })))
    return reshape(source);
  return inner ? TransposeOp::create(b, type, source, permutation) : Value();
}

Value Simplifier::simplifyView(Operation *op) {
  Value source = op->getOperand(0);
  if (TypedAttr value = splatOf(source))
    return splat(value);
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return simplify(transpose);
  if (auto slice = dyn_cast<SliceOp>(op))
    return simplify(slice);
  if (isa<UnpackOp>(op))
    return {};
  if (isa<ReshapeOp>(op) || elementCount(source) == elementCount(op->getResult(0)))
    return reshape(source);
  auto inner = source.getDefiningOp<BroadcastOp>();
  return inner ? BroadcastOp::create(b, type, inner.getSource()) : Value();
}

/// A sum starts from +0, so a lone -0 gives +0.
Value Simplifier::loneTerm(Value term) {
  return isa<FloatType>(element()) ? map(MapKind::Add, {term, number(0)}) : term;
}

Value Simplifier::simplify(ReduceOp op) {
  if (elementCount(op.getSource()) == 0)
    return splat(identityOf(op.getKind(), element()));
  if (op.getSource().getType() != type)
    return {};
  return op.getKind() == ReduceKind::Sum ? loneTerm(op.getSource()) : op.getSource();
}

Value Simplifier::simplify(DotOp op) {
  if (elementCount(op.getLeft()) == 0)
    return splat(b.getZeroAttr(element()));
  if (op.getLeft().getType() != type)
    return {};
  return loneTerm(map(MapKind::Mul, {op.getLeft(), op.getRight()}));
}

Value Simplifier::simplify(SliceOp op) {
  bool isWhole = op.getSource().getType() == type &&
                 llvm::equal(op.getAxes(), llvm::seq<int64_t>(op.getType().getRank())) &&
                 llvm::all_of(op.getSteps(), [](int64_t step) { return step == 1; });
  return isWhole ? op.getSource() : Value();
}

Value Simplifier::simplify(PadOp op) {
  if (elementCount(op.getSource()) == 0 || splatOf(op.getSource()) == op.getFill())
    return splat(op.getFill());
  return op.getSource().getType() == type ? op.getSource() : Value();
}

Value Simplifier::simplify(ConcatOp op) {
  SmallVector<Value> filled =
      llvm::filter_to_vector(op.getInputs(), [](Value input) { return elementCount(input) != 0; });
  if (filled.size() == 1)
    return filled.front();
  return filled.size() < op.getInputs().size() ? ConcatOp::create(b, type, filled, op.getAxis())
                                               : Value();
}

Value Simplifier::simplify(UpdateOp op) {
  if (elementCount(op.getValues()) == 0)
    return op.getTarget();
  bool isWhole = !op.getIndices() && op.getValues().getType() == type &&
                 llvm::equal(op.getAxes(), llvm::seq<int64_t>(op.getType().getRank())) &&
                 llvm::all_of(op.getSteps(), [](int64_t step) { return step == 1; });
  return isWhole ? op.getValues() : Value();
}

/// A float that was widened and is now cast back never changed.
Value Simplifier::simplifyCast(Value source) {
  if (source.getType() == type)
    return source;
  auto inner = source.getDefiningOp<MapOp>();
  if (inner && inner.getKind() == MapKind::Cast && inner.getInputs()[0].getType() == type &&
      isa<FloatType>(element()) && isa<FloatType>(elementOf(source)) &&
      byteWidth(elementOf(source)) > byteWidth(element()))
    return inner.getInputs()[0];
  return {};
}

Value Simplifier::simplifyBitcast(Value source) {
  if (auto inner = source.getDefiningOp<MapOp>();
      source.getType() != type && inner && inner.getKind() == MapKind::Bitcast)
    source = inner.getInputs()[0];
  return source.getType() == type ? source : Value();
}

Value Simplifier::simplifyPower(Value x, double n) {
  if (n == 0)
    return number(1);
  if (n == 1)
    return x;
  if (n == 2)
    return map(MapKind::Mul, {x, x});
  if (n == -1)
    return map(MapKind::Div, {number(1), x});
  if (n == 0.5) { // pow gives +0 for -0, and +inf for -inf.
    double infinity = std::numeric_limits<double>::infinity();
    Value isLowest = equals(x, -infinity);
    Value root = map(MapKind::Abs, map(MapKind::Sqrt, x));
    return map(MapKind::Select, {isLowest, number(infinity), root});
  }
  // A second rounding stays within the bound of pow, unless it is to 16 bits.
  if (n == 3 && byteWidth(element()) >= 4)
    return map(MapKind::Mul, {map(MapKind::Mul, {x, x}), x});
  return {};
}

/// Fixed sizes would make the exponent a constant, so each value that has a form of its own gets
/// that form at run time too. `pow` itself is exact for 0 and 1.
Value Simplifier::simplifyPowerOfSizes(Value x, Value exponent) {
  Value power = map(MapKind::Pow, {x, exponent});
  for (double n : {2.0, -1.0, 0.5, 3.0})
    if (Value form = simplifyPower(x, n))
      power = map(MapKind::Select, {equals(exponent, n), form, power});
  return power;
}

Value Simplifier::simplifyByConstant(MapKind kind, Value x, const APFloat &constant) {
  bool isOne = constant.isExactlyValue(1);
  APFloat inverse = constant;
  switch (kind) {
  case MapKind::Add:
    return constant.isNegZero() ? x : Value();
  case MapKind::Sub:
    return constant.isPosZero() ? x : Value();
  case MapKind::Mul:
    return isOne ? x : Value();
  case MapKind::Div:
    if (isOne || !constant.getExactInverse(&inverse))
      return isOne ? x : Value();
    return map(MapKind::Mul, {x, splat(FloatAttr::get(element(), inverse))});
  case MapKind::Pow:
    return simplifyPower(x, constant.convertToDouble());
  default:
    return {};
  }
}

Value Simplifier::simplify(MapOp op) {
  MapKind kind = op.getKind();
  OperandRange inputs = op.getInputs();
  SmallVector<TypedAttr> constants = llvm::map_to_vector(inputs, splatOf);
  if (kind == MapKind::Copy) {
    bool reorders =
        op->hasAttr(kReordersAttr) && stripReshapes(inputs[0]).getDefiningOp<TransposeOp>();
    return reorders ? Value() : inputs[0];
  }
  if (kind == MapKind::Select && constants[0])
    return inputs[cast<IntegerAttr>(constants[0]).getValue().isZero() ? 2 : 1];
  if (!llvm::is_contained(constants, TypedAttr()))
    if (TypedAttr folded = foldMap(kind, constants, element()))
      return splat(folded);
  if (kind == MapKind::Cast)
    return simplifyCast(inputs[0]);
  if (kind == MapKind::Bitcast)
    return simplifyBitcast(inputs[0]);
  if (inputs.size() != 2)
    return {};
  if ((kind == MapKind::And || kind == MapKind::Or) && element().isInteger(1))
    for (size_t side : {0, 1})
      if (constants[side] == b.getBoolAttr(kind == MapKind::And))
        return inputs[1 - side];
  if (auto right = dyn_cast_or_null<FloatAttr>(constants[1]))
    return simplifyByConstant(kind, inputs[0], right.getValue());
  if (kind == MapKind::Pow && isa<FloatType>(element()) && foldsForFixedSizes(inputs[1]))
    return simplifyPowerOfSizes(inputs[0], inputs[1]);
  auto left = dyn_cast_or_null<FloatAttr>(constants[0]);
  if (left && (kind == MapKind::Add || kind == MapKind::Mul))
    return simplifyByConstant(kind, inputs[1], left.getValue());
  return {};
}

/// f(broadcast x) = broadcast f(x). Loops compute f again for each copy along an outer axis, and in
/// this form the fuser can store f(x) instead, where that is cheaper.
Value Simplifier::mapBeforeBroadcast(MapOp op) {
  std::optional<Shape> shape;
  SmallVector<Value> sources;
  for (Value input : op.getInputs()) {
    auto broadcast = input.getDefiningOp<BroadcastOp>();
    if (!broadcast || op.getKind() == MapKind::Copy)
      return {};
    Value source = sources.emplace_back(broadcast.getSource());
    if (shapeOf(source).empty())
      continue;
    if (shape && *shape != shapeOf(source))
      return {};
    shape = shapeOf(source);
  }
  if (!shape || product(*shape) == 1)
    return {};
  for (Value &source : sources)
    if (shapeOf(source).empty())
      source = BroadcastOp::create(b, tensorType(*shape, elementOf(source)), source);
  Value mapped = MapOp::create(b, tensorType(*shape, element()), op.getKind(), sources);
  return BroadcastOp::create(b, type, mapped);
}

Value Simplifier::simplify(Operation *op) {
  if (product(shapeOf(type)) == 0)
    return splat(b.getZeroAttr(element()));
  if (isView(op))
    return simplifyView(op);
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](MapOp map) {
        Value simpler = simplify(map);
        return simpler ? simpler : mapBeforeBroadcast(map);
      })
      .Case<ReduceOp, DotOp, PadOp, ConcatOp, UpdateOp>(
          [&](auto computation) { return simplify(computation); })
      .Case<GatherOp, SegmentSumOp>([&](auto reader) {
        return elementCount(reader.getSource()) == 0 ? splat(b.getZeroAttr(element())) : Value();
      })
      .Case([&](ScatterOp scatter) {
        return elementCount(scatter.getSource()) == 0
                   ? splat(identityOf(scatter.getKind(), element()))
                   : Value();
      })
      .Case([&](ConstantOp constant) {
        TypedAttr value = splatOf(constant);
        return value && constant.getType().getRank() > 0 ? splat(value) : Value();
      })
      .Case([&](SizeOp size) {
        const Size &value = size.getValue().getValue();
        return value.isConstant() ? splat(b.getI64IntegerAttr(value.constant())) : Value();
      })
      .Default([](Operation *) { return Value(); });
}

/// Drops the checks that cannot fail, and all but the first of those on one value.
void eraseIdleChecks(func::FuncOp graph) {
  llvm::BitVector isIdle(graph.getNumResults());
  DenseSet<Value> checked;
  for (auto [result, value] : llvm::enumerate(returnOf(graph).getOperands())) {
    auto constant = dyn_cast_or_null<IntegerAttr>(splatOf(value));
    isIdle[result] = messageOfCheck(graph, result) &&
                     ((constant && constant.getValue().isZero()) || !checked.insert(value).second);
  }
  if (isIdle.none())
    return;
  returnOf(graph)->eraseOperands(isIdle);
  (void)graph.eraseResults(isIdle);
  eraseDeadOps(graph.front());
}

struct SimplifyPass : impl::SimplifyPassBase<SimplifyPass> {
  void runOnOperation() override {
    canonicalizeNans(getOperation().front());
    applyRules();
    if (mergeBlockMoments(getOperation().front()))
      applyRules();
    if (joinUpdates(getOperation().front()))
      applyRules();
    if (settleUpdates(getOperation()))
      applyRules();
    if (joinSlices(getOperation().front()))
      applyRules();
    eraseIdleChecks(getOperation());
  }

  void applyRules() {
    Block &block = getOperation().front();
    for (Operation &op : block.without_terminator())
      if (!isa<CompositeOp, KernelOp, PlaceholderOp>(op))
        if (Value simpler = Simplifier(&op).simplify(&op))
          op.getResult(0).replaceAllUsesWith(simpler);
    eraseDeadOps(block);
    IRRewriter rewriter(&getContext());
    eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(), getOperation());
  }
};

} // namespace
} // namespace opweld
