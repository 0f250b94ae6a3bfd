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

OpRow reduction(StringRef name, Results (*expand)(OpCall &), StringRef summary,
                unsigned traits = 0) {
  return {.names = {name},
          .kind = OpKind::Primitive,
          .inputs = {{"x", traits}, {"axis", Operand::Setting}},
          .attrs = {{"axis", AttrType::Integers},
                    {"keep_dims", AttrType::Flag, false},
                    {"skip_mode", AttrType::Flag, false}},
          .expand = expand,
          .summary = summary,
          .fusion = Fusion::Reduction};
}

} // namespace

OpRows reductionPrimitives() {
  using enum ReduceKind;
  return {
      reduction("ReduceSum", accumulate<Sum>, "The sum over axis", Operand::ByParts),
      reduction("ReduceProd", accumulate<Prod>, "The product over axis"),
      reduction("ReduceMax", extreme<Max>, "The maximum over axis, or NaN if there is one"),
      reduction("ReduceMin", extreme<Min>, "The minimum over axis, or NaN if there is one"),
      reduction("ReduceAny", logical<Max>, "Whether any element along axis is true"),
      reduction("ReduceAll", logical<Min>, "Whether all elements along axis are true"),
      {.names = {"ElemAny"},
       .kind = OpKind::Primitive,
       .inputs = {{"x"}},
       .expand = elemAny,
       .summary = "1 if any element is true, else 0",
       .fusion = Fusion::Reduction},
  };
}

} // namespace opweld::expanders
