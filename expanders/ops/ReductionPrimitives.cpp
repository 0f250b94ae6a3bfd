// The primitives that reduce axes.

#include "expanders/ElementTypes.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using gk::ReduceKind;

Results reduceAxes(const OpCall &op, ReduceKind kind, Type element) {
  if (op.integers("axis").empty() && op.flag("skip_mode"))
    return {op.input(0)};
  Tensor x = castTo(atLeastVector(op.input(0)), element);
  Axes axes = op.axes("axis", x);
  Tensor reduced = reduce(kind, x, axes);
  if (op.flag("keep_dims"))
    return {reduced};
  bool isFull = std::ssize(axes) == x.rank() && !op.declared().shape.empty();
  return {isFull ? reshape(reduced, {1}) : dropAxes(reduced, axes)};
}

/// Sums and products do not round or wrap to the input's type on their way to another one.
template <ReduceKind Kind>
Results accumulate(OpCall &op) {
  Type element = op.input(0).element();
  Type result = op.declared().element;
  if (isFloat(element))
    return reduceAxes(op, Kind, isFloat(result) ? promote(element, result) : widened(element));
  if (element == result && !isBool(element))
    return reduceAxes(op, Kind, element);
  auto sign = element.isUnsignedInteger() ? IntegerType::Unsigned : IntegerType::Signless;
  return reduceAxes(op, Kind, IntegerType::get(element.getContext(), 64, sign));
}

template <ReduceKind Kind>
Results extreme(OpCall &op) {
  return reduceAxes(op, Kind, op.input(0).element());
}

template <ReduceKind Kind>
Results logical(OpCall &op) {
  return reduceAxes(op, Kind, op.builder.ops.getI1Type());
}

Results elemAny(OpCall &op) {
  Tensor x = castTo(op.input(0), op.builder.ops.getI1Type());
  return {reshape(largest(x, x.axesFrom(0)), {1})};
}

OpRow reduction(StringRef name, Results (*expand)(OpCall &)) {
  return {.names = {name},
          .kind = OpKind::Primitive,
          .inputs = {{"x"}, {"axis", Operand::Setting}},
          .attrs = {{"axis", AttrType::Integers},
                    {"keep_dims", AttrType::Flag, false},
                    {"skip_mode", AttrType::Flag, false}},
          .expand = expand};
}

} // namespace

OpRows reductionPrimitives() {
  using enum ReduceKind;
  return {
      reduction("ReduceSum", accumulate<Sum>),
      reduction("ReduceProd", accumulate<Prod>),
      reduction("ReduceMax", extreme<Max>),
      reduction("ReduceMin", extreme<Min>),
      reduction("ReduceAny", logical<Max>),
      reduction("ReduceAll", logical<Min>),
      {.names = {"ElemAny"}, .kind = OpKind::Primitive, .inputs = {{"x"}}, .expand = elemAny},
  };
}

} // namespace opweld::expanders
