// A kernel cannot stop, so an assertion is proven, or becomes a check of each call: on its sizes
// before anything runs, or else on its data.

#include "compiler/import/linalg/Conditions.h"
#include "compiler/import/linalg/ControlOps.h"
#include "compiler/import/linalg/Ranges.h"
#include "expanders/ElementTypes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

enum class Verdict : uint8_t { Unknown, Checked, NeverHolds };

Verdict verdictOf(bool mayHold) { return mayHold ? Verdict::Checked : Verdict::NeverHolds; }

/// An equality is kept as one, since it ties sizes together.
Verdict checkSizes(FunctionImporter &importer, Value condition) {
  if (arith::CmpIOp equality = equalityOf(condition)) {
    std::optional<Size> a = importer.sizeOf(equality.getLhs());
    std::optional<Size> b = importer.sizeOf(equality.getRhs());
    if (a && b)
      return verdictOf(importer.builder.unify(*a, *b));
  }
  std::optional<Size> holds = importer.sizeOf(condition);
  return holds ? verdictOf(importer.builder.unify(*holds, 1)) : Verdict::Unknown;
}

Verdict prove(FunctionImporter &importer, Value condition) {
  Tensor holds = importer.tensorOf(condition);
  if (importer.builder.failed())
    return Verdict::Unknown;
  llvm::ConstantRange range = rangeOf(holds.value());
  return range.isSingleElement() ? verdictOf(range.getLower().isOne()) : Verdict::Unknown;
}

/// Whether `value` has each element of a constant, and no other.
bool isWholeConstant(Value value) {
  for (Operation *op = value.getDefiningOp(); op; op = op->getOperand(0).getDefiningOp()) {
    Type element = gk::elementOf(op->getResult(0));
    if (!element.isSignlessInteger() || isa<gk::ConstantOp>(op))
      return element.isSignlessInteger();
    auto map = dyn_cast<gk::MapOp>(op);
    bool widens = map && map.getKind() == gk::MapKind::Cast && element.isInteger(64);
    if (!widens && !isa<gk::ReshapeOp, gk::BroadcastOp, gk::TransposeOp>(op))
      return false;
  }
  return false;
}

std::optional<Extremes> extremesOf(FunctionImporter &importer, Value index) {
  if (std::optional<Linear> linear = importer.linearOf(index))
    return linear->extremes(importer.loops()->extents);
  Value table = importer.tensorOf(index).value();
  if (!table || !isWholeConstant(table))
    return std::nullopt;
  llvm::ConstantRange range = rangeOf(table);
  return Extremes{range.getSignedMin().getSExtValue(), range.getSignedMax().getSExtValue()};
}

/// The least value of `high` − `low`, where both vary with the loops or one of them does not.
std::optional<Size> leastGap(FunctionImporter &importer, Value low, Value high) {
  std::optional<Linear> a = importer.linearOf(low);
  std::optional<Linear> b = importer.linearOf(high);
  if (a && b) {
    std::optional<Linear> negated = Linear::product(*a, {-1});
    std::optional<Linear> gap = negated ? Linear::sum(*b, *negated) : std::nullopt;
    return gap ? std::optional(gap->extremes(importer.loops()->extents).low) : std::nullopt;
  }
  std::optional<Extremes> below = extremesOf(importer, low);
  std::optional<Extremes> above = extremesOf(importer, high);
  if (!below || !above || (below->low != below->high && above->low != above->high))
    return std::nullopt;
  return above->low - below->high;
}

/// A comparison of loop positions or of a table of indices holds throughout if it does at their
/// extremes, and those are sizes.
Verdict checkExtremes(FunctionImporter &importer, Value condition) {
  using enum arith::CmpIPredicate;
  auto comparison = condition.getDefiningOp<arith::CmpIOp>();
  if (!comparison || !importer.loops() || comparison.getPredicate() == ne ||
      isBool(comparison.getLhs().getType()))
    return Verdict::Unknown;
  arith::CmpIPredicate predicate = comparison.getPredicate();
  Value low = comparison.getLhs();
  Value high = comparison.getRhs();
  if (llvm::is_contained({sgt, sge, ugt, uge}, predicate))
    std::swap(low, high);
  // None of these may be negative.
  SmallVector<std::optional<Size>> margins = {leastGap(importer, low, high)};
  if (margins.front() && llvm::is_contained({slt, sgt, ult, ugt}, predicate))
    *margins.front() += -1;
  if (predicate == eq)
    margins.push_back(leastGap(importer, high, low));
  if (llvm::is_contained(margins, std::nullopt))
    return Verdict::Unknown;
  if (predicate >= ult) {
    if (!extremesOf(importer, high)->low.isNonNegative())
      return Verdict::Unknown;
    margins.push_back(extremesOf(importer, low)->low);
  }
  Size hasIterations = importer.loops()->hasIterations();
  return verdictOf(llvm::all_of(margins, [&](const std::optional<Size> &margin) {
    return requireAtMost(importer.builder, 0, *margin * hasIterations);
  }));
}

/// All of `text`, in the quotes that keep a call from reading sizes in it.
std::string asLiteral(StringRef text) {
  std::string literal = "\"";
  for (char c : text) {
    if (c == '"' || c == '\\')
      literal += '\\';
    literal += c;
  }
  return literal + "\"";
}

} // namespace

bool mayAssert(Operation *op, ArrayRef<OpRow> userOps) {
  auto find = [&](Operation *inner) {
    auto composite = dyn_cast<gk::CompositeOp>(inner);
    auto isCalled = [&](const OpRow &row) { return row.names.front() == composite.getCallee(); };
    bool asserts =
        composite ? llvm::any_of(userOps, isCalled) : isa<cf::AssertOp, func::CallOp>(inner);
    return asserts ? WalkResult::interrupt() : WalkResult::advance();
  };
  return op->walk(find).wasInterrupted();
}

bool importAssertion(FunctionImporter &importer, Operation *op) {
  auto assertion = dyn_cast<cf::AssertOp>(op);
  if (!assertion)
    return false;
  TensorBuilder &builder = importer.builder;
  size_t firstCheck = builder.symbols.checkCount();
  std::string message = "it does not hold: " + asLiteral(assertion.getMsg());
  std::optional<Tensor> unsettled;
  for (Value condition : leavesOf<arith::AndIOp>(assertion.getArg())) {
    Verdict verdict = Verdict::Unknown;
    for (auto method : {checkSizes, checkExtremes, prove})
      if (verdict == Verdict::Unknown && !builder.failed())
        verdict = method(importer, condition);
    if (verdict == Verdict::NeverHolds)
      builder.fail("it never holds: {0}", quote(assertion.getMsg()));
    else if (Tensor holds = importer.tensorOf(condition); verdict == Verdict::Unknown)
      unsettled = unsettled ? both(*unsettled, holds) : holds;
  }
  builder.symbols.setMessageFrom(firstCheck, message);
  if (unsettled && !importer.checks)
    builder.decline("{0} cannot be checked: a definition of an op can check only arithmetic on "
                    "sizes. Remove the assertion to compile without it",
                    quote(assertion.getMsg()));
  else if (unsettled)
    importer.forbid(negate(*unsettled), message);
  return true;
}

} // namespace opweld::imports
