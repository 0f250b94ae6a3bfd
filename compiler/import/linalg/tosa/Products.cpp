// TOSA's sums of products: matrix products, convolutions and Fourier transforms.

#include "compiler/import/linalg/Composites.h"
#include "compiler/import/linalg/tosa/Windows.h"
#include "expanders/Complex.h"
#include "expanders/MatrixProduct.h"

#include <numbers>

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

/// Σ a·b over the last `depth` axes, which are dropped. `b` may lack leading axes.
Tensor contract(Tensor a, Tensor b, int64_t depth) {
  if (a.builder().failed())
    return a.builder().poison();
  return dot(a, insertAxes(b, 0, a.rank() - b.rank()), depth);
}

Tensor matmul(const TosaOp &op) {
  Type type = sumType(op[0].element(), op.element);
  Tensor a = op.centered(op[0], 2, type);
  Shape shape = {op[0].count({0}), op[0].count({2}), op[1].count({2})};
  Tensor b = expectShape(op.centered(op[1], 3, type), shape, "b", "a");
  if (op.builder.failed())
    return op.builder.poison();
  return castTo(contract(insertAxes(a, 2), insertAxes(transposed(b), 1), 1), op.element);
}

Tensor addBias(const TosaOp &op, Tensor y) {
  Shape channels = y.sizes(op[0].rank() - 1);
  return castTo(y + broadcast(castTo(op[2], y.element()), channels), op.element);
}

/// The input's windows less its zero point, which is also what pads them.
Tensor centeredWindows(const TosaOp &op, ArrayRef<Size> kernel) {
  return op.centered(windowsOf(op, kernel, op.integers("dilation", 1), op.scalar(3)), 3,
                     sumType(op[0].element(), op.element));
}

/// The weight less its zero point. It has the input's channels along `axis`.
Tensor centeredWeight(const TosaOp &op, int64_t axis) {
  Shape shape = op[1].shape();
  shape[axis] = op[0].shape().back();
  return op.centered(expectShape(op[1], shape, "the weight", "the input"), 4,
                     sumType(op[0].element(), op.element));
}

/// The weight is [OC, K..., IC].
Tensor convolve(const TosaOp &op) {
  int64_t last = op[0].rank() - 1;
  Tensor weight = centeredWeight(op, last);
  Tensor windows = centeredWindows(op, weight.sizes(axisRange(1, last)));
  return addBias(op, contract(insertAxes(windows, last), weight, last));
}

/// The weight is [KH, KW, C, M], and channel c·M + m of the result comes from channel c.
Tensor convolveEachChannel(const TosaOp &op) {
  Tensor weight = centeredWeight(op, 2);
  Tensor y = sum(insertAxes(centeredWindows(op, weight.sizes({0, 1})), 6) * weight, {3, 4});
  Shape result = y.sizes({0, 1, 2});
  result.push_back(y.count({5, 6}));
  return addBias(op, reshape(y, result));
}

/// The weight is [OC, KH, KW, IC]. `out_pad` adds zeros around the result, or crops it.
Tensor convolveTransposed(const TosaOp &op) {
  OpBuilder &ops = op.builder.ops;
  Tensor weight = transpose(centeredWeight(op, 3), {3, 1, 2, 0});
  // The table offers its formula only for floats, but it holds for integers too.
  OpRow row = rowNamed("Conv2DTranspose");
  row.types = gk::Domain::Number;
  Tensor y = expandOp(row, {op.centered(op[0], 3, weight.element()), weight},
                      {{"stride", ops.getI64ArrayAttr(op.integers("stride", 1))},
                       {"format", ops.getStringAttr("NHWC")}});
  Margins margins = Margins::fromPairs(op.integers("out_pad", -kMaxBytes), 1, 4);
  y = cropNegative(y, margins);
  return addBias(op, pad(y, margins.before, margins.around(y.shape())));
}

/// cos and sin of ±2π·k·i/n, as [count, 1, n]. They are exactly zero where they should be.
std::pair<Tensor, Tensor> twiddles(TensorBuilder &builder, const Size &count, const Size &n,
                                   bool isInverse, Type type) {
  Tensor length = indexOf(builder, n);
  Tensor turns = map(gk::MapKind::Mod, {iota(builder, count, 2) * iota(builder, n), length});
  Type f64 = builder.ops.getF64Type();
  Tensor angle = castTo(turns, f64) / castTo(length, f64) * (isInverse ? -2 : 2) * std::numbers::pi;
  Tensor quarters = map(gk::MapKind::Mod, {turns * 4, length * 2});
  return {castTo(select(equal(quarters, length), 0, map(gk::MapKind::Cos, {angle})), type),
          castTo(select(equal(quarters, 0), 0, map(gk::MapKind::Sin, {angle})), type)};
}

/// The first `count` frequencies along the last axis of `z` [N, A, B], as [N, count, A].
Tensor transformRows(Tensor z, const Size &count, bool isInverse) {
  TensorBuilder &builder = z.builder();
  if (builder.failed())
    return builder.poison();
  auto [cos, sin] = twiddles(builder, count, z.count({2}), isInverse, partOf(z.element()));
  auto times = [](Tensor x, Tensor factors) { return contract(insertAxes(x, 1), factors, 1); };
  if (!z.isComplex())
    return makeComplex(times(z, cos), times(z, -sin));
  Tensor real = realPart(z);
  Tensor imaginary = imaginaryPart(z);
  return makeComplex(times(real, cos) + times(imaginary, sin),
                     times(imaginary, cos) - times(real, sin));
}

Tensor transform(const TosaOp &op, Tensor z, const Size &columns, bool isInverse) {
  z = transformRows(transformRows(z, columns, isInverse), op[0].count({1}), isInverse);
  if (op.builder.failed())
    return op.builder.poison();
  return makeComplex(castTo(realPart(z), op.element), castTo(imaginaryPart(z), op.element));
}

Tensor complexTransform(const TosaOp &op) {
  Tensor imaginary = expectShape(op[1], op[0].shape(), "the imaginary part", "the real part");
  Type type = widened(op.element);
  return transform(op, makeComplex(castTo(op[0], type), castTo(imaginary, type)), op[0].count({2}),
                   op.flag("inverse"));
}

Tensor realTransform(const TosaOp &op) {
  return transform(op, castTo(op[0], widened(op.element)), gk::floorDiv(op[0].count({2}), 2) + 1,
                   /*isInverse=*/false);
}

constexpr TosaRow kRows[] = {
    {"conv2d", Takes::Numbers, convolve},
    {"conv3d", Takes::Numbers, convolve},
    {"depthwise_conv2d", Takes::Numbers, convolveEachChannel},
    {"fft2d", Takes::Floats, complexTransform},
    {"matmul", Takes::Numbers, matmul},
    {"rfft2d", Takes::Floats, realTransform},
    {"transpose_conv2d", Takes::Numbers, convolveTransposed},
};

} // namespace

ArrayRef<TosaRow> tosaProductOps() { return kRows; }

} // namespace opweld::imports
