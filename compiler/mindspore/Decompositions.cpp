#include "compiler/mindspore/Decompositions.h"

#include "expanders/ElementTypes.h"
#include "expanders/TensorBuilder.h"
#include "ir/Ops.h"
#include "passes/simplify/NanTracer.h"

#include <cmath>

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::mindspore {
namespace {

using enum gk::MapKind;

/// The quotient can miss a whole result, so the nearest whole number is tried as well. Only 2 has
/// negative powers that a float can hold.
Tensor logInBase(Tensor x, double base) {
  Tensor quotient = log(x) / std::log(base);
  Tensor whole = map(Round, {base == 2 ? quotient : maximum(quotient, 0)});
  return select(equal(map(Pow, {base, whole}), x), whole, quotient);
}

/// x² − `rounded`, exactly, where `rounded` is the float nearest to x². This is Dekker's product:
/// x splits into halves whose products need no rounding.
Tensor errorOfSquare(Tensor x, Tensor rounded) {
  unsigned bits = cast<FloatType>(x.element()).getFPMantissaWidth();
  Tensor shifted = x * (std::ldexp(1.0, int(bits + 1) / 2) + 1);
  Tensor high = shifted - (shifted - x);
  Tensor low = x - high;
  Tensor error = square(high) - rounded;
  error = error + (high + high) * low;
  return error + square(low);
}

/// For a ≥ b with squares in range. One step of Newton's method on the exact residual.
Tensor moderateHypot(Tensor a, Tensor b) {
  Tensor aSquared = square(a);
  Tensor bSquared = square(b);
  Tensor root = sqrt(aSquared + bSquared);
  Tensor rootSquared = square(root);
  Tensor errors = errorOfSquare(root, rootSquared);
  errors = errors - errorOfSquare(a, aSquared);
  errors = errors - errorOfSquare(b, bSquared);
  Tensor residual = rootSquared - aSquared - bSquared + errors;
  return select(equal(root, 0), root, root - residual / (root + root));
}

/// A power of two keeps the squares in range without rounding them. An infinity wins over a NaN.
Tensor hypot(Tensor x, Tensor y) {
  int bias = APFloat::semanticsMaxExponent(cast<FloatType>(x.element()).getFloatSemantics());
  double bound = std::ldexp(1.0, bias / 3);
  Tensor factor = x.builder().scalar(std::ldexp(1.0, bias * 3 / 4), x.element());
  x = abs(x);
  y = abs(y);
  Tensor larger = maximum(x, y);
  Tensor scale = select(bound < larger, 1 / factor, select(larger < 1 / bound, factor, 1));
  return select(map(Or, {map(IsInf, x), map(IsInf, y)}), std::numeric_limits<double>::infinity(),
                moderateHypot(larger * scale, minimum(x, y) * scale) / scale);
}

/// No primitive of the format reads the sign of a NaN. That does not matter if the sign is a
/// constant's or an integer's, or if the magnitude is then NaN too, as in `round` and `cbrt`.
Tensor copySign(gk::MapOp op, Tensor x, Tensor y) {
  Value sign = op.getInputs()[1];
  if (auto constant = dyn_cast_or_null<FloatAttr>(gk::splatOf(sign)))
    return constant.getValue().isNegative() ? -abs(x) : abs(x);
  auto source = sign.getDefiningOp<gk::MapOp>();
  bool isWhole =
      source && source.getKind() == Cast && !isFloat(gk::elementOf(source.getInputs()[0]));
  if (!isWhole && !followsNans(op.getInputs()[0], sign))
    return x.builder().decline("it compiles, but cannot be expanded: copysign reads the sign of a "
                               "NaN, which no primitive does");
  // 1/y tells −0 from +0.
  return select(map(Or, {y < 0, 1 / y < 0}), -abs(x), abs(x));
}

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
  return kind == Hypot ? hypot(x, y) : copySign(op, x, y);
}

} // namespace

LogicalResult decomposeForJson(func::FuncOp graph) {
  TensorBuilder builder(graph.getContext());
  // Users come first, so that each op still sees how its operands were written.
  auto ops = llvm::to_vector(graph.getOps<gk::MapOp>());
  for (gk::MapOp op : llvm::reverse(ops)) {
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

} // namespace opweld::mindspore
