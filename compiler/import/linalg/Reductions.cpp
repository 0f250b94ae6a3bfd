#include "compiler/import/linalg/Reductions.h"

#include "compiler/import/linalg/Conditions.h"
#include "compiler/import/linalg/Extremum.h"
#include "compiler/import/linalg/Integers.h"
#include "ir/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

using gk::ReduceKind;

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

/// The use through which the running value enters the op that defines `value`.
OpOperand *runningOperand(Value value, Value current, const Carried &carried) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return nullptr;
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    if (carried.contains(select.getCondition()))
      return nullptr;
    if (select.getFalseValue() == current)
      return &select.getTrueValueMutable();
    return select.getTrueValue() == current ? &select.getFalseValueMutable() : nullptr;
  }
  auto running = llvm::make_filter_range(
      op->getOpOperands(), [&](OpOperand &operand) { return carried.contains(operand.get()); });
  return llvm::hasSingleElement(running) ? &*running.begin() : nullptr;
}

/// Ops of one kind that each add a term, some of them only under a condition.
struct Chain {
  /// From the yield back to the argument.
  SmallVector<OpOperand *> links;
  /// None if the value stays as it is.
  std::optional<ReduceKind> kind;
};

std::optional<Chain> chainOf(const RunningValue &running, const Carried &carried) {
  Chain chain;
  for (Value value = running.next; value != running.current; value = chain.links.back()->get()) {
    OpOperand *link = runningOperand(value, running.current, carried);
    if (!link)
      return std::nullopt;
    chain.links.push_back(link);
    if (isa<arith::SelectOp>(link->getOwner()))
      continue;
    std::optional<ReduceKind> own = kindOf(*link);
    if (!own || (chain.kind && chain.kind != own))
      return std::nullopt;
    chain.kind = own;
  }
  return chain;
}

Tensor termOf(FunctionImporter &importer, OpOperand &running) {
  Operation *op = running.getOwner();
  if (isa<math::FmaOp>(op))
    return importer.tensorOf(op->getOperand(0)) * importer.tensorOf(op->getOperand(1));
  Tensor term = importer.tensorOf(op->getOperand(1 - running.getOperandNumber()));
  return isa<arith::SubFOp, arith::SubIOp>(op) ? -term : term;
}

std::optional<Tensor> importContraction(FunctionImporter &importer, const Accumulator &accumulator,
                                        OpOperand &running) {
  Shape extents = importer.builder.symbols.resolve(importer.loops()->extents);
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
  importer.locate(running.getOwner(), "dot");
  int64_t depth = std::ssize(accumulator.axes);
  Tensor total = insertAxes(dot(broadcast(factors[0], extents), factors[1], depth), kept, depth);
  return withInitial(ReduceKind::Sum, accumulator.initial, castTo(total, factors[0].element()));
}

void locate(FunctionImporter &importer, const RunningValue &running, ReduceKind kind) {
  importer.locate(running.next.getDefiningOp(), "reduce_" + gk::stringifyReduceKind(kind));
}

Tensor foldChain(FunctionImporter &importer, const RunningValue &running, const Chain &chain,
                 Fold fold) {
  if (!chain.kind)
    return running.initial;
  ReduceKind kind = *chain.kind;
  locate(importer, running, kind);
  std::optional<Tensor> term;
  for (OpOperand *link : llvm::reverse(chain.links)) {
    auto choice = dyn_cast<arith::SelectOp>(link->getOwner());
    if (!choice) {
      Tensor own = termOf(importer, *link);
      term = term ? map(gk::combinerOf(kind), {*term, own}) : own;
    } else if (term) {
      Tensor condition = importer.tensorOf(choice.getCondition());
      term = select(link == &choice.getTrueValueMutable() ? condition : negate(condition), *term,
                    identityOf(importer.builder, kind, running.initial.element()));
    }
  }
  return fold(kind, running.initial, *term);
}

Tensor foldExtremum(FunctionImporter &importer, const RunningValue &running,
                    const Extremum &extremum, Fold fold) {
  TensorBuilder &builder = importer.builder;
  ReduceKind kind = extremum.kind();
  locate(importer, running, kind);
  Tensor initial = running.initial;
  Tensor x = importer.tensorOf(extremum.element);
  Tensor candidates = extremum.readCandidates(x);
  Tensor result = fold(kind, extremum.read(initial), candidates);
  auto known = dyn_cast_or_null<FloatAttr>(gk::splatOf(initial.value()));
  if (extremum.dropsNan && (!known || known.getValue().isNaN())) {
    Tensor best = fold(kind, identityOf(builder, kind, x.element()), candidates);
    Tensor hasNumber =
        fold(ReduceKind::Max, builder.scalar(0, builder.ops.getI1Type()), negate(isNan(x)));
    result = select(both(isNan(initial), hasNumber), best, result);
  }
  return castTo(result, initial.element());
}

} // namespace

Carried importUncarried(FunctionImporter &importer, Block &body, Carried running) {
  for (Operation &op : body.without_terminator())
    if (llvm::any_of(op.getOperands(), [&](Value x) { return running.contains(x); }) &&
        !mayAssert(&op, importer.userOps))
      running.insert_range(op.getResults());
    else
      importer.import(&op);
  return running;
}

Tensor withInitial(ReduceKind kind, Tensor initial, Tensor total) {
  if (total.builder().failed() ||
      gk::splatOf(initial.value()) == gk::identityOf(kind, total.element()))
    return total;
  return map(gk::combinerOf(kind), {initial, total});
}

std::optional<Tensor> importFold(FunctionImporter &importer, const RunningValue &running,
                                 const Carried &carried, Fold fold) {
  if (importer.builder.failed())
    return importer.builder.poison();
  if (std::optional<Chain> chain = chainOf(running, carried))
    return foldChain(importer, running, *chain, fold);
  if (std::optional<Extremum> extremum = extremumOf(running.next, running.current, carried))
    return foldExtremum(importer, running, *extremum, fold);
  return std::nullopt;
}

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
                       ArrayRef<Accumulator> all, const Carried &carried) {
  auto reduceAll = [&](ReduceKind kind, Tensor initial, Tensor terms) {
    Shape extents = importer.builder.symbols.resolve(importer.loops()->extents);
    return withInitial(kind, initial, reduce(kind, broadcast(terms, extents), accumulator.axes));
  };
  std::optional<Tensor> result;
  if (std::optional<Chain> chain = chainOf(accumulator, carried);
      chain && chain->kind && chain->links.size() == 1)
    result = importContraction(importer, accumulator, *chain->links.front());
  if (!result)
    result = importFold(importer, accumulator, carried, reduceAll);
  for (const Accumulator &other : all)
    if (!result && &other != &accumulator)
      result = importPosition(importer, accumulator, other, carried);
  if (!result)
    result = importUnrolled(importer, accumulator, all, carried);
  if (result)
    return *result;
  return importer.builder.decline(
      "result {0} is reduced in a way that is not supported; expected a sum, product, maximum, "
      "minimum, and, or, the position of a maximum or minimum, or at most {1} iterations",
      &accumulator - all.data(), kMaxUnrolledIterations);
}

} // namespace opweld::imports
