// TOSA's elementwise ops, but for those that scale integers.

#include "compiler/import/linalg/Integers.h"
#include "compiler/import/linalg/tosa/TosaOp.h"
#include "expanders/Elementary.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

using enum gk::MapKind;
using enum Takes;

template <gk::MapKind Kind>
Tensor apply(const TosaOp &op) {
  return map(Kind, op.operands);
}

/// `a` where `isBetter` holds, and else `b`. Beside a NaN, the op's `nan_mode` chooses.
Tensor choose(const TosaOp &op, Tensor isBetter, Tensor a, Tensor b) {
  return select(map(Or, {isBetter, map(IsNan, {op.ignoresNan() ? b : a})}), a, b);
}

/// Of two zeros, a maximum is the first and a minimum is the second.
Tensor larger(const TosaOp &op, Tensor a, Tensor b) {
  return isFloat(op.element) ? choose(op, b <= a, a, b) : maximum(a, b);
}
Tensor smaller(const TosaOp &op, Tensor a, Tensor b) {
  return isFloat(op.element) ? choose(op, a < b, a, b) : minimum(a, b);
}

Tensor clamp(const TosaOp &op) {
  return smaller(op, larger(op, op[0], op.number("min_val")), op.number("max_val"));
}

/// A float becomes the nearest integer, with ties to even. The cast itself saturates.
Tensor convert(const TosaOp &op) {
  bool rounds = isFloat(op[0].element()) && !isFloat(op.element) && !isBool(op.element);
  return castTo(rounds ? map(Round, {op[0]}) : op[0], op.element);
}

/// In 16 bits, e^−x would overflow while the result is still far from zero.
Tensor logistic(const TosaOp &op) {
  return castTo(sigmoid(castTo(op[0], widened(op.element))), op.element);
}

constexpr TosaRow kRows[] = {
    {"abs", Numbers, apply<Abs>},
    {"add", Numbers, apply<Add>},
    {"bitwise_and", Any, apply<And>},
    {"bitwise_not", Any, apply<Not>},
    {"bitwise_or", Any, apply<Or>},
    {"bitwise_xor", Any, apply<Xor>},
    {"cast", Any, convert},
    {"ceil", Floats, [](const TosaOp &op) { return roundUp(op[0]); }},
    {"clamp", Any, clamp},
    {"clz", Integers, [](const TosaOp &op) { return countLeadingZeros(op[0]); }},
    {"cos", Floats, apply<Cos>},
    {"equal", Any, apply<Equal>},
    {"erf", Floats, apply<Erf>},
    {"exp", Floats, apply<Exp>},
    {"floor", Floats, apply<Floor>},
    {"greater", Any, apply<Greater>},
    {"greater_equal", Any, apply<GreaterEqual>},
    {"identity", Any, [](const TosaOp &op) { return op[0]; }},
    {"intdiv", Integers, apply<Div>},
    {"log", Floats, apply<Log>},
    {"logical_and", Bools, apply<And>},
    {"logical_not", Bools, apply<Not>},
    {"logical_or", Bools, apply<Or>},
    {"logical_xor", Bools, apply<Xor>},
    {"maximum", Any, [](const TosaOp &op) { return larger(op, op[0], op[1]); }},
    {"minimum", Any, [](const TosaOp &op) { return smaller(op, op[0], op[1]); }},
    {"pow", Floats, apply<Pow>},
    {"reciprocal", Floats, [](const TosaOp &op) { return 1 / op[0]; }},
    {"rsqrt", Floats, apply<Rsqrt>},
    {"select", Bools, apply<Select>},
    {"sigmoid", Floats, logistic},
    {"sin", Floats, apply<Sin>},
    {"sub", Numbers, apply<Sub>},
    {"tanh", Floats, apply<Tanh>},
};

} // namespace

ArrayRef<TosaRow> tosaPointwiseOps() { return kRows; }

} // namespace opweld::imports
