// An argmax or argmin, which linalg writes as a reduction of two values.

#include "compiler/import/linalg/Conditions.h"
#include "compiler/import/linalg/Extremum.h"
#include "compiler/import/linalg/Integers.h"
#include "compiler/import/linalg/Reductions.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

using gk::ReduceKind;

/// Finds the best element first, and then chooses among the positions of those that equal it.
class PositionImporter {
public:
  PositionImporter(FunctionImporter &importer, const Accumulator &accumulator,
                   const PositionRule &rule, Tensor start);

  Tensor run() const;

private:
  Tensor reduceAll(ReduceKind kind, Tensor x) const {
    return reduce(kind, broadcast(x, extents), accumulator.axes);
  }
  /// The least or greatest of `x` where `isChosen` holds.
  Tensor reduceWhere(ReduceKind kind, Tensor isChosen, Tensor x) const {
    return reduceAll(kind, select(isChosen, x, identityOf(builder, kind, x.element())));
  }
  bool countsIterations() const;
  Tensor iterationNumbers() const;
  Tensor choose(Choice choice) const;

  FunctionImporter &importer;
  TensorBuilder &builder;
  const Accumulator &accumulator;
  const PositionRule &rule;
  Shape extents;
  Tensor top;
  Tensor isTop;
  /// How `top` compares with the value that the reduction starts from.
  Tensor isBetter;
  Tensor isTie;
};

PositionImporter::PositionImporter(FunctionImporter &importer, const Accumulator &accumulator,
                                   const PositionRule &rule, Tensor start)
    : importer(importer), builder(importer.builder), accumulator(accumulator), rule(rule),
      extents(builder.symbols.resolve(importer.loops()->extents)) {
  Tensor x = importer.tensorOf(rule.element);
  start = rule.read(start);
  top = reduceAll(rule.kind(), rule.readCandidates(x));
  isTop = equal(rule.read(x), top);
  isBetter = rule.isMax ? start < top : top < start;
  isTie = equal(start, top);
  if (rule.takesNan) {
    isTop = either(isTop, isNan(x));
    isBetter = either(isBetter, both(isNan(top), negate(isNan(start))));
    isTie = either(isTie, both(isNan(top), isNan(start)));
  }
  if (rule.dropsNan)
    isBetter = either(isBetter, isNan(start));
}

/// Whether the position is the number of its iteration, but for a cast.
bool PositionImporter::countsIterations() const {
  Value position = rule.position;
  if (auto conversion = position.getDefiningOp<arith::IndexCastOp>())
    position = conversion.getIn();
  std::optional<Linear> linear = importer.linearOf(position);
  Axes along =
      llvm::filter_to_vector<4>(accumulator.axes, [&](int64_t axis) { return extents[axis] != 1; });
  return linear && along.size() == 1 && linear->offset == 0 &&
         linear->steps == std::map<int64_t, int64_t>{{along.front(), 1}};
}

Tensor PositionImporter::iterationNumbers() const {
  std::optional<Tensor> number;
  for (int64_t axis : importer.loops()->axes)
    if (llvm::is_contained(accumulator.axes, axis)) {
      Tensor position = positionAlong(builder, extents, axis);
      number = number ? *number * indexOf(builder, extents[axis]) + position : position;
    }
  return *number;
}

Tensor PositionImporter::choose(Choice choice) const {
  Tensor initial = accumulator.initial;
  Tensor positions = importer.tensorOf(rule.position);
  ReduceKind kind = choice <= Choice::Lower ? ReduceKind::Min : ReduceKind::Max;
  if (choice == Choice::Lower || choice == Choice::Higher) {
    Tensor found = reduceWhere(kind, isTop, positions);
    Tensor isTaken = rule.dropsNan ? both(isBetter, reduceAll(ReduceKind::Max, isTop)) : isBetter;
    return select(isTaken, found, select(isTie, withInitial(kind, initial, found), initial));
  }
  Tensor numbers = iterationNumbers();
  Tensor number = reduceWhere(kind, isTop, numbers);
  Tensor found = countsIterations() ? castTo(number, initial.element())
                                    : reduceWhere(kind, equal(numbers, number), positions);
  Tensor isFound = negate(equal(number, identityOf(builder, kind, numbers.element())));
  Tensor isTaken = choice == Choice::Later ? either(isBetter, isTie) : isBetter;
  return select(both(isTaken, isFound), found, initial);
}

Tensor PositionImporter::run() const {
  Tensor ofNumbers = choose(rule.ofEquals);
  return rule.ofNans == rule.ofEquals ? ofNumbers
                                      : select(isNan(top), choose(rule.ofNans), ofNumbers);
}

} // namespace

std::optional<Tensor> importPosition(FunctionImporter &importer, const Accumulator &accumulator,
                                     const Accumulator &best, const Carried &carried) {
  std::optional<Extremum> update =
      best.axes == accumulator.axes ? extremumOf(best.next, best.current, carried) : std::nullopt;
  if (!update)
    return std::nullopt;
  std::optional<PositionRule> rule =
      positionRuleOf(accumulator.next, accumulator.current, update->element, best.current, carried);
  if (!rule || rule->isMax != update->isMax || rule->isUnsigned != update->isUnsigned)
    return std::nullopt;
  importer.locate(accumulator.next.getDefiningOp(), rule->isMax ? "argmax" : "argmin");
  return PositionImporter(importer, accumulator, *rule, best.initial).run();
}

} // namespace opweld::imports
