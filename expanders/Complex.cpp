#include "expanders/Complex.h"

#include "expanders/ComplexFunctions.h"
#include "expanders/ElementTypes.h"
#include "expanders/TensorBuilder.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using gk::MapKind;

constexpr std::pair<MapKind, Tensor (*)(Tensor)> kFunctions[] = {
    {MapKind::Sign, complexSign},   {MapKind::Sqrt, complexSqrt},  {MapKind::Exp, complexExp},
    {MapKind::Expm1, complexExpm1}, {MapKind::Log, complexLog},    {MapKind::Log1p, complexLog1p},
    {MapKind::Sin, complexSin},     {MapKind::Cos, complexCos},    {MapKind::Tanh, complexTanh},
    {MapKind::Asin, complexAsin},   {MapKind::Acos, complexAcos},  {MapKind::Atan, complexAtan},
    {MapKind::Asinh, complexAsinh}, {MapKind::Acosh, complexAcosh}};

Tensor multiply(Tensor x, Tensor y) {
  if (!x.isComplex())
    std::swap(x, y);
  auto [a, b] = partsOf(x);
  if (!y.isComplex())
    return makeComplex(a * y, b * y);
  auto [c, d] = partsOf(y);
  return makeComplex(fma(a, c, -(b * d)), fma(a, d, b * c));
}

/// Smith's method: both sides are divided by the divisor's larger part, so no square overflows.
Tensor divide(Tensor x, Tensor y) {
  if (x.isLiteral())
    x = y.builder().scalar(x.literal(), partOf(y.element()));
  auto [a, b] = partsOf(x);
  if (!y.isComplex())
    return makeComplex(a / y, b / y);
  auto [c, d] = partsOf(y);
  Tensor isSteep = abs(c) < abs(d);
  Tensor larger = select(isSteep, d, c);
  Tensor smaller = select(isSteep, c, d);
  Tensor ratio = select(equal(smaller, 0), 0, smaller / larger);
  Tensor norm = fma(smaller, ratio, larger);
  Tensor real = select(isSteep, fma(a, ratio, b), fma(b, ratio, a));
  Tensor imaginary = select(isSteep, fma(b, ratio, -a), fma(-a, ratio, b));
  return makeComplex(real / norm, imaginary / norm);
}

} // namespace

Tensor makeComplex(Tensor real, Tensor imaginary) {
  TensorBuilder &builder = real.builder();
  Shape shape = commonShape(real.shape(), imaginary.shape());
  real = broadcast(real, shape);
  imaginary = broadcast(imaginary, shape);
  return builder.failed() ? builder.poison() : Tensor(builder, real.value(), imaginary.value());
}

Tensor realPart(Tensor z) { return z.isComplex() ? Tensor(z.builder(), z.parts().first) : z; }

Tensor imaginaryPart(Tensor z) {
  if (z.isComplex())
    return {z.builder(), z.parts().second};
  return z.isLiteral() ? 0 : broadcast(z.builder().scalar(0, z.element()), z.shape());
}

Tensor interleave(Tensor z) {
  if (!z.isComplex())
    return z;
  Shape shape = z.shape();
  shape.push_back(1);
  SmallVector<Value, 2> parts = {reshape(realPart(z), shape).value(),
                                 reshape(imaginaryPart(z), shape).value()};
  shape.back() = 2;
  return z.builder().create<gk::ConcatOp>(shape, partOf(z.element()), ValueRange(parts), z.rank());
}

Tensor deinterleave(Tensor pairs) {
  TensorBuilder &builder = pairs.builder();
  Axes axes = axisRange(0, pairs.rank() - 1);
  auto part = [&](int64_t position) {
    Shape offsets(axes.size(), 0);
    offsets.push_back(position);
    return builder.create<gk::SliceOp>(pairs.sizes(axes), pairs.element(), pairs.value(),
                                       gk::SizesAttr::get(builder.ops.getContext(), offsets),
                                       ArrayRef(axes), ArrayRef(Axes(axes.size(), 1)));
  };
  Tensor real = part(0);
  return makeComplex(real, part(1));
}

Tensor mapComplex(MapKind kind, ArrayRef<Tensor> operands) {
  for (auto [known, function] : kFunctions)
    if (kind == known)
      return function(operands[0]);
  auto onParts = [&] {
    auto reals = llvm::map_to_vector(operands, realPart);
    auto imaginaries = llvm::map_to_vector(operands, imaginaryPart);
    if (kind == MapKind::Select)
      imaginaries[0] = operands[0];
    return std::array{map(kind, reals), map(kind, imaginaries)};
  };
  switch (kind) {
  case MapKind::Add:
  case MapKind::Sub:
  case MapKind::Neg:
  case MapKind::Select:
    return std::apply(makeComplex, onParts());
  case MapKind::Equal:
    return map(MapKind::And, onParts());
  case MapKind::NotEqual:
    return map(MapKind::Or, onParts());
  case MapKind::Mul:
    return multiply(operands[0], operands[1]);
  case MapKind::Div:
    return divide(operands[0], operands[1]);
  case MapKind::Pow:
    return complexPow(operands[0], operands[1]);
  case MapKind::Rsqrt:
    return divide(1, complexSqrt(operands[0]));
  case MapKind::Abs:
    return map(MapKind::Hypot, {realPart(operands[0]), imaginaryPart(operands[0])});
  default:
    llvm_unreachable("no row takes complex operands for this function");
  }
}

Tensor castComplex(Tensor x, Type element) {
  if (isBool(element))
    return map(MapKind::NotEqual, {x, 0});
  Tensor real = castTo(realPart(x), partOf(element));
  if (!isComplex(element))
    return real;
  return makeComplex(real, x.isComplex() ? castTo(imaginaryPart(x), real.element())
                                         : imaginaryPart(real));
}

} // namespace opweld::expanders
