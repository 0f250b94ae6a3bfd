#include "compiler/formats/Decompositions.h"

#include "expanders/ElementTypes.h"
#include "expanders/TensorBuilder.h"

#include <cmath>

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::formats {
namespace {

using enum gk::MapKind;

/// The quotient can miss a whole result, so the nearest whole number is tried as well. Only 2 has
/// negative powers that a float can hold.
Tensor logInBase(Tensor x, double base) {
  Tensor quotient = log(x) / std::log(base);
  Tensor whole = map(Round, {base == 2 ? quotient : maximum(quotient, 0)});
  return select(equal(map(Pow, {base, whole}), x), whole, quotient);
}

/// A power of two keeps the squares in range without rounding them. An infinity wins over a NaN.
Tensor hypot(Tensor x, Tensor y) {
  int bias = APFloat::semanticsMaxExponent(cast<FloatType>(x.element()).getFloatSemantics());
  double bound = std::ldexp(1.0, bias / 3);
  Tensor factor = x.builder().scalar(std::ldexp(1.0, bias * 3 / 4), x.element());
  Tensor larger = maximum(abs(x), abs(y));
  Tensor scale = select(bound < larger, 1 / factor, select(larger < 1 / bound, factor, 1));
  return select(map(Or, {map(IsInf, x), map(IsInf, y)}), std::numeric_limits<double>::infinity(),
                sqrt(square(x * scale) + square(y * scale)) / scale);
}

/// 1/y tells −0 from +0. No primitive of the format reads the sign of a NaN.
Tensor copySign(Tensor x, Tensor y) { return select(map(Or, {y < 0, 1 / y < 0}), -abs(x), abs(x)); }

std::optional<Tensor> decompose(TensorBuilder &builder, gk::MapOp op) {
  auto operand = [&](size_t k) {
    return castTo({builder, op.getInputs()[k]}, widened(gk::elementOf(op)));
  };
  gk::MapKind kind = op.getKind();
  if (kind == Log2 || kind == Log10)
    return logInBase(operand(0), kind == Log2 ? 2 : 10);
  if (kind != Hypot && kind != CopySign)
    return std::nullopt;
  Tensor x = operand(0);
  Tensor y = operand(1);
  return kind == Hypot ? hypot(x, y) : copySign(x, y);
}

} // namespace

LogicalResult decomposeForJson(func::FuncOp graph) {
  TensorBuilder builder(graph.getContext());
  for (gk::MapOp op : llvm::make_early_inc_range(graph.getOps<gk::MapOp>())) {
    builder.ops.setInsertionPoint(op);
    builder.location = op.getLoc();
    std::optional<Tensor> formula = decompose(builder, op);
    if (!formula)
      continue;
    Tensor result = castTo(*formula, gk::elementOf(op));
    if (builder.failed())
      break;
    op.replaceAllUsesWith(result.value());
    op.erase();
  }
  return builder.report();
}

} // namespace opweld::formats
