// TOSA's reductions, along an axis or over windows.

#include "compiler/import/linalg/tosa/FixedPoint.h"
#include "compiler/import/linalg/tosa/Windows.h"

#include <cmath>

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

using gk::MapKind;
using gk::ReduceKind;
using enum Takes;

/// Where the op ignores NaN, the result is NaN only if all elements are.
Tensor extreme(const TosaOp &op, ReduceKind kind, Tensor x, ArrayRef<int64_t> axes) {
  if (!op.ignoresNan())
    return reduce(kind, x, axes);
  Tensor isNan = map(MapKind::IsNan, {x});
  Tensor best =
      reduce(kind, select(isNan, kind == ReduceKind::Max ? -HUGE_VAL : HUGE_VAL, x), axes);
  return select(reduce(ReduceKind::Min, isNan, axes), std::nan(""), best);
}

template <ReduceKind Kind>
Tensor extremeAlongAxis(const TosaOp &op) {
  return extreme(op, Kind, op[0], op.axis());
}

Tensor total(const TosaOp &op) { return sum(op[0], op.axis()); }

/// The first of the largest elements, or 0 if there is none.
Tensor argmax(const TosaOp &op) {
  Tensor x = op[0];
  int64_t axis = op.axis();
  Tensor top = extreme(op, ReduceKind::Max, x, axis);
  Tensor isTop = equal(x, top);
  if (isFloat(x.element()) && !op.ignoresNan())
    isTop = map(MapKind::Or, {isTop, map(MapKind::IsNan, {x})});
  Tensor end = indexOf(op.builder, x.count({axis}));
  Tensor positions = positionAlong(op.builder, x.shape(), axis);
  Tensor first = reduce(ReduceKind::Min, select(isTop, positions, end), axis);
  return castTo(dropAxes(select(first < end, first, 0), axis), op.element);
}

/// [N, OH, OW, KH, KW, C].
Tensor poolWindows(const TosaOp &op, Tensor fill) {
  return windowsOf(op, llvm::to_vector_of<Size>(op.integers("kernel", 1)), {1, 1}, fill);
}

/// The padding is a value that never wins. As an integer, −∞ saturates to the lowest.
Tensor maxPool(const TosaOp &op) {
  Type type = op[0].element();
  double neutral = op.ignoresNan() ? std::nan("") : isBool(type) ? 0 : -HUGE_VAL;
  Tensor windows = poolWindows(op, op.builder.scalar(neutral, type));
  return dropAxes(extreme(op, ReduceKind::Max, windows, {3, 4}), {3, 4});
}

/// How many elements of each of `count` windows along axis 1 or 2 are no padding.
Tensor countInside(const TosaOp &op, int64_t axis, const Size &count) {
  SmallVector<int64_t> pads = op.integers("pad", 0);
  int64_t head = pads[2 * axis - 2];
  Tensor size = indexOf(op.builder, op.integers("kernel", 1)[axis - 1]);
  if (head == 0 && pads[2 * axis - 1] == 0)
    return size;
  auto stride = double(op.integers("stride", 1)[axis - 1]);
  Tensor start = iota(op.builder, count, 3 - axis) * stride - double(head);
  return minimum(start + size, indexOf(op.builder, op[0].count({axis}))) - maximum(start, 0);
}

Tensor averagePool(const TosaOp &op) {
  Type input = op[0].element();
  Type i64 = op.builder.ops.getI64Type();
  Type type = isFloat(input)                       ? widened(input)
              : input.getIntOrFloatBitWidth() < 32 ? op.builder.ops.getI32Type()
                                                   : i64;
  Tensor windows = op.centered(poolWindows(op, op.scalar(1)), 1, type);
  Tensor sums = dropAxes(sum(windows, {3, 4}), {3, 4});
  Tensor count = countInside(op, 1, sums.count({1})) * countInside(op, 2, sums.count({2}));
  if (isFloat(input))
    return castTo(sums / castTo(count, type), input);
  Tensor average = divideByCount(castTo(sums, i64), count, windows.count({3, 4}).constant());
  return quantize(average, op.scalar(2), input);
}

constexpr TosaRow kRows[] = {
    {"argmax", Any, argmax},
    {"avg_pool2d", Numbers, averagePool},
    {"max_pool2d", Any, maxPool},
    {"reduce_all", Bools, extremeAlongAxis<ReduceKind::Min>},
    {"reduce_any", Bools, extremeAlongAxis<ReduceKind::Max>},
    {"reduce_max", Any, extremeAlongAxis<ReduceKind::Max>},
    {"reduce_min", Any, extremeAlongAxis<ReduceKind::Min>},
    {"reduce_product", Numbers,
     [](const TosaOp &op) { return reduce(ReduceKind::Prod, op[0], op.axis()); }},
    {"reduce_sum", Numbers, total},
};

} // namespace

ArrayRef<TosaRow> tosaReductionOps() { return kRows; }

} // namespace opweld::imports
