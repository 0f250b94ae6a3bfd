// Pointwise arithmetic and its gradients.

#include "expanders/ops/Families.h"

namespace opweld::expanders {
namespace {

Results addN(OpCall &op) { return {addAll(op.inputs())}; }

Results squareOp(OpCall &op) { return {square(op.input(0))}; }

Results fusedMulAdd(OpCall &op) { return {fma(op.input(0), op.input(1), op.input(2))}; }

Results squaredDifference(OpCall &op) { return {square(op.input(0) - op.input(1))}; }

Results sqrtGrad(OpCall &op) {
  auto [y, dy] = op.inputs<2>();
  return {dy / (y + y)};
}

Results rsqrtGrad(OpCall &op) {
  auto [y, dy] = op.inputs<2>();
  return {square(y) * y * dy * -0.5};
}

/// The filler only takes part in the broadcast.
Results clipByNormNoDivSum(OpCall &op) {
  auto [x, threshold, filler, floor] = op.inputs<4>();
  Tensor isAbove = threshold < x;
  Tensor y = maximum(select(isAbove, sqrt(x), x), floor);
  Shape shape = commonShape(y.shape(), filler.shape());
  broadcast(filler, shape);
  return {broadcast(y, shape)};
}

/// dz goes to x where `XWins` holds between x and y, and to y elsewhere.
template <gk::MapKind XWins>
Results extremumGrad(OpCall &op) {
  if (!op.flag("grad_x") && !op.flag("grad_y"))
    return op.refuse("grad_x and grad_y are both false, but one must be true");
  auto [x, y, dz] = op.inputs<3>();
  Tensor xWins = map(XWins, {x, y});
  return {sumTo(select(xWins, dz, 0), x.shape()), sumTo(select(xWins, 0, dz), y.shape())};
}

OpRow extremumGradRow(llvm::StringRef name, Results (*expand)(OpCall &), llvm::StringRef summary) {
  return {.names = {name},
          .inputs = {{"x"}, {"y"}, {"dz"}},
          .attrs = {{"grad_x", AttrType::Flag, true}, {"grad_y", AttrType::Flag, true}},
          .outputs = {{"dx"}, {"dy"}},
          .expand = expand,
          .summary = summary,
          .fusion = Fusion::Reduction};
}

} // namespace

OpRows arithmeticOps() {
  using enum Operand::Trait;
  using gk::MapKind;
  return {
      {.names = {"AddN"},
       .inputs = {{"x1", ByParts}, {"x2", Variadic | SameShape | ByParts}},
       .types = gk::Domain::Number,
       .expand = addN,
       .summary = "The sum of inputs of one shape"},
      {.names = {"Square"},
       .inputs = {{"x", OrComplex}},
       .types = gk::Domain::Number,
       .expand = squareOp,
       .summary = "x²"},
      {.names = {"FusedMulAdd"},
       .inputs = {{"x"}, {"y"}, {"z"}},
       .outputs = {{"result"}},
       .expand = fusedMulAdd,
       .summary = "xy + z"},
      {.names = {"SquaredDifference"},
       .inputs = {{"x"}, {"y"}},
       .outputs = {{"result"}},
       .expand = squaredDifference,
       .summary = "(x − y)²"},
      {.names = {"SqrtGrad"},
       .inputs = {{"y"}, {"dy"}},
       .outputs = {{"dx"}},
       .expand = sqrtGrad,
       .summary = "dy/(2y)"},
      {.names = {"RsqrtGrad"},
       .inputs = {{"y"}, {"dy"}},
       .outputs = {{"dx"}},
       .expand = rsqrtGrad,
       .summary = "−dy·y³/2"},
      {.names = {"ClipByNormNoDivSum"},
       .inputs = {{"x"}, {"threshold"}, {"filler"}, {"floor"}},
       .expand = clipByNormNoDivSum,
       .summary = "max(s, floor), where s is √x for x > threshold, else x"},
      extremumGradRow("MaximumGrad", extremumGrad<MapKind::GreaterEqual>,
                      "dz goes to x where x ≥ y, else to y, and is summed to their shapes"),
      extremumGradRow("MinimumGrad", extremumGrad<MapKind::LessEqual>,
                      "dz goes to x where x ≤ y, else to y, and is summed to their shapes"),
  };
}

} // namespace opweld::expanders
