#include "compiler/import/linalg/Reductions.h"

#include "compiler/import/linalg/Extremum.h"
#include "compiler/import/linalg/Integers.h"
#include "ir/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

using gk::MapKind;
using gk::ReduceKind;

Tensor isNan(Tensor x) { return map(MapKind::IsNan, {x}); }
Tensor both(Tensor a, Tensor b) { return map(MapKind::And, {a, b}); }
Tensor either(Tensor a, Tensor b) { return map(MapKind::Or, {a, b}); }
Tensor negate(Tensor x) { return map(MapKind::Not, {x}); }

/// The reduction that an op continues, if the running value comes in as `operand`.
std::optional<ReduceKind> kindOf(OpOperand &operand) {
  Operation *op = operand.getOwner();
  unsigned position = operand.getOperandNumber();
  if (isBool(operand.get().getType())) {
    if (isa<arith::AndIOp, arith::MulIOp, arith::MinUIOp>(op))
      return ReduceKind::Min;
    return isa<arith::OrIOp, arith::MaxUIOp>(op) ? std::optional(ReduceKind::Max) : std::nullopt;
  }
  if (isa<arith::AddFOp, arith::AddIOp>(op) || (isa<math::FmaOp>(op) && position == 2) ||
      (isa<arith::SubFOp, arith::SubIOp>(op) && position == 0))
    return ReduceKind::Sum;
  if (isa<arith::MulFOp, arith::MulIOp>(op))
    return ReduceKind::Prod;
  if (isa<arith::MaximumFOp, arith::MaxSIOp>(op))
    return ReduceKind::Max;
  return isa<arith::MinimumFOp, arith::MinSIOp>(op) ? std::optional(ReduceKind::Min) : std::nullopt;
}

class ReductionImporter {
public:
  ReductionImporter(FunctionImporter &importer, const Accumulator &accumulator,
                    const DenseSet<Value> &carried)
      : importer(importer), builder(importer.builder), accumulator(accumulator), carried(carried),
        extents(builder.symbols.resolve(importer.loops()->extents)) {}

  /// Ops of one kind that each add a term, some of them only under a condition.
  std::optional<Tensor> importChain();
  std::optional<Tensor> importExtremum();
  /// The position at which `best` found its final value.
  std::optional<Tensor> importPosition(const Accumulator &best);

private:
  /// The use through which the running value enters the op that defines `value`.
  OpOperand *runningOperand(Value value) const;
  Tensor termOf(OpOperand &running);
  std::optional<Tensor> importContraction(OpOperand &running);
  Tensor identity(ReduceKind kind, Type element);
  Tensor reduceAll(ReduceKind kind, Tensor term) {
    return reduce(kind, broadcast(term, extents), accumulator.axes);
  }
  Tensor withInitial(ReduceKind kind, Tensor initial, Tensor total);
  Tensor read(const Extremum &extremum, Tensor x) {
    return extremum.isUnsigned ? withSign(x, /*isUnsigned=*/true) : x;
  }
  Tensor bestElement(const Extremum &extremum);
  void locate(const Twine &name) { importer.locate(accumulator.next.getDefiningOp(), name); }
  void locate(ReduceKind kind) { locate("reduce_" + gk::stringifyReduceKind(kind)); }

  FunctionImporter &importer;
  TensorBuilder &builder;
  const Accumulator &accumulator;
  const DenseSet<Value> &carried;
  Shape extents;
};

OpOperand *ReductionImporter::runningOperand(Value value) const {
  Operation *op = value.getDefiningOp();
  if (!op)
    return nullptr;
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    if (carried.contains(select.getCondition()))
      return nullptr;
    if (select.getFalseValue() == accumulator.current)
      return &select.getTrueValueMutable();
    return select.getTrueValue() == accumulator.current ? &select.getFalseValueMutable() : nullptr;
  }
  auto running = llvm::make_filter_range(
      op->getOpOperands(), [&](OpOperand &operand) { return carried.contains(operand.get()); });
  return llvm::hasSingleElement(running) ? &*running.begin() : nullptr;
}

Tensor ReductionImporter::identity(ReduceKind kind, Type element) {
  Attribute value = gk::identityOf(kind, element);
  return builder.constant(DenseElementsAttr::get(gk::tensorType({}, element), value));
}

Tensor ReductionImporter::withInitial(ReduceKind kind, Tensor initial, Tensor total) {
  if (builder.failed() || gk::splatOf(initial.value()) == gk::identityOf(kind, total.element()))
    return total;
  return map(gk::combinerOf(kind), {initial, total});
}

Tensor ReductionImporter::termOf(OpOperand &running) {
  Operation *op = running.getOwner();
  if (isa<math::FmaOp>(op))
    return importer.tensorOf(op->getOperand(0)) * importer.tensorOf(op->getOperand(1));
  Tensor term = importer.tensorOf(op->getOperand(1 - running.getOperandNumber()));
  return isa<arith::SubFOp, arith::SubIOp>(op) ? -term : term;
}

std::optional<Tensor> ReductionImporter::importContraction(OpOperand &running) {
  Operation *product = running.getOwner();
  if (isa<arith::AddFOp, arith::AddIOp>(product))
    product = product->getOperand(1 - running.getOperandNumber()).getDefiningOp();
  else if (!isa<math::FmaOp>(product))
    return std::nullopt;
  int64_t kept = std::ssize(extents) - std::ssize(accumulator.axes);
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp, math::FmaOp>(product) ||
      (product != running.getOwner() && isa<math::FmaOp>(product)) ||
      accumulator.axes.front() != kept)
    return std::nullopt;
  // Tiles pay where each factor is used again along a loop of the other. A dot has an order of its
  // own, so no size may decide this.
  Axes left = accumulator.axesOf(product->getOperand(0));
  Axes right = accumulator.axesOf(product->getOperand(1));
  auto hasOwnLoop = [&](const Axes &one, const Axes &other) {
    return llvm::any_of(
        one, [&](int64_t axis) { return axis < kept && !llvm::is_contained(other, axis); });
  };
  if (!hasOwnLoop(left, right) || !hasOwnLoop(right, left))
    return std::nullopt;
  Results factors = importer.tensorsOf(product->getOperands().take_front(2));
  locate("dot");
  int64_t depth = std::ssize(accumulator.axes);
  Tensor total = insertAxes(dot(broadcast(factors[0], extents), factors[1], depth), kept, depth);
  return castTo(total, factors[0].element());
}

std::optional<Tensor> ReductionImporter::importChain() {
  SmallVector<OpOperand *> chain;
  std::optional<ReduceKind> kind;
  for (Value value = accumulator.next; value != accumulator.current; value = chain.back()->get()) {
    chain.push_back(runningOperand(value));
    if (!chain.back())
      return std::nullopt;
    if (isa<arith::SelectOp>(chain.back()->getOwner()))
      continue;
    std::optional<ReduceKind> own = kindOf(*chain.back());
    if (!own || (kind && kind != own))
      return std::nullopt;
    kind = own;
  }
  if (!kind)
    return accumulator.initial;
  if (std::optional<Tensor> total =
          chain.size() == 1 ? importContraction(*chain.front()) : std::nullopt)
    return withInitial(*kind, accumulator.initial, *total);

  locate(*kind);
  std::optional<Tensor> term;
  for (OpOperand *running : llvm::reverse(chain)) {
    auto choice = dyn_cast<arith::SelectOp>(running->getOwner());
    if (!choice) {
      term = term ? map(gk::combinerOf(*kind), {*term, termOf(*running)}) : termOf(*running);
    } else if (term) {
      Tensor condition = importer.tensorOf(choice.getCondition());
      term = select(running == &choice.getTrueValueMutable() ? condition : negate(condition), *term,
                    identity(*kind, accumulator.initial.element()));
    }
  }
  return withInitial(*kind, accumulator.initial, reduceAll(*kind, *term));
}

Tensor ReductionImporter::bestElement(const Extremum &extremum) {
  ReduceKind kind = extremum.isMax ? ReduceKind::Max : ReduceKind::Min;
  Tensor x = read(extremum, importer.tensorOf(extremum.element));
  if (!builder.failed() && isFloat(x.element()) && !extremum.takesNan)
    x = select(isNan(x), identity(kind, x.element()), x);
  return reduceAll(kind, x);
}

std::optional<Tensor> ReductionImporter::importExtremum() {
  std::optional<Extremum> extremum = extremumOf(accumulator.next, accumulator.current, carried);
  if (!extremum)
    return std::nullopt;
  ReduceKind kind = extremum->isMax ? ReduceKind::Max : ReduceKind::Min;
  locate(kind);
  Tensor initial = accumulator.initial;
  Tensor best = bestElement(*extremum);
  Tensor result = withInitial(kind, read(*extremum, initial), best);
  auto known = dyn_cast_or_null<FloatAttr>(gk::splatOf(initial.value()));
  if (extremum->dropsNan && (!known || known.getValue().isNaN())) {
    Tensor isNumber = negate(isNan(importer.tensorOf(extremum->element)));
    result = select(both(isNan(initial), reduceAll(ReduceKind::Max, isNumber)), best, result);
  }
  return castTo(result, initial.element());
}

std::optional<Tensor> ReductionImporter::importPosition(const Accumulator &best) {
  auto choice = accumulator.next.getDefiningOp<arith::SelectOp>();
  Axes along =
      llvm::filter_to_vector<4>(accumulator.axes, [&](int64_t axis) { return extents[axis] != 1; });
  if (!choice || along.size() != 1 || best.axes != accumulator.axes)
    return std::nullopt;
  bool isInverted = choice.getTrueValue() == accumulator.current;
  Value position = isInverted ? choice.getFalseValue() : choice.getTrueValue();
  if (auto conversion = position.getDefiningOp<arith::IndexCastOp>())
    position = conversion.getIn();
  std::optional<Linear> linear = importer.linearOf(position);
  std::optional<Extremum> rule =
      extremumOf(choice.getCondition(), best.current, carried, isInverted);
  std::optional<Extremum> update = extremumOf(best.next, best.current, carried);
  int64_t axis = along.front();
  if ((!isInverted && choice.getFalseValue() != accumulator.current) || !linear ||
      linear->offset != 0 || linear->steps != std::map<int64_t, int64_t>{{axis, 1}} || !rule ||
      !update ||
      std::tie(rule->element, rule->isMax, rule->isUnsigned) !=
          std::tie(update->element, update->isMax, update->isUnsigned))
    return std::nullopt;

  locate(rule->isMax ? "argmax" : "argmin");
  Tensor x = read(*rule, importer.tensorOf(rule->element));
  Tensor start = read(*rule, best.initial);
  Tensor top = bestElement(*rule);
  Tensor isTop = rule->takesNan ? either(equal(x, top), isNan(x)) : equal(x, top);
  auto [low, high] = rule->isMax ? std::pair(start, top) : std::pair(top, start);
  Tensor isBetter = rule->takesTies ? low <= high : low < high;
  if (rule->takesNan)
    isBetter = either(isBetter, both(isNan(top), negate(isNan(start))));
  if (rule->dropsNan)
    isBetter = either(isBetter, isNan(start));

  ReduceKind kind = rule->takesTies ? ReduceKind::Max : ReduceKind::Min;
  Tensor none = identity(kind, builder.ops.getI64Type());
  Tensor found = reduceAll(kind, select(isTop, positionAlong(builder, extents, axis), none));
  return select(both(isBetter, negate(equal(found, none))),
                wrapTo(found, accumulator.initial.element()), accumulator.initial);
}

} // namespace

bool isPlainSum(const Accumulator &accumulator) {
  Value running = accumulator.current;
  if (!running || running == accumulator.next || !isa<FloatType>(running.getType()))
    return false;
  while (running != accumulator.next && running.hasOneUse() &&
         kindOf(*running.use_begin()) == ReduceKind::Sum)
    running = running.user_begin()->getResult(0);
  return running == accumulator.next && running.hasOneUse();
}

Tensor importReduction(FunctionImporter &importer, const Accumulator &accumulator,
                       ArrayRef<Accumulator> all, const DenseSet<Value> &carried) {
  ReductionImporter reduction(importer, accumulator, carried);
  std::optional<Tensor> result = reduction.importChain();
  if (!result)
    result = reduction.importExtremum();
  for (const Accumulator &other : all)
    if (!result && &other != &accumulator)
      result = reduction.importPosition(other);
  if (result)
    return *result;
  return importer.builder.decline(
      "result {0} is reduced in a way that is not supported; expected a sum, product, maximum, "
      "minimum, and, or, or the position of a maximum or minimum",
      &accumulator - all.data());
}

} // namespace opweld::imports
