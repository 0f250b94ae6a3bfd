// The verifiers of the ops that slice, move or go serially along an axis.

#include "ir/MapKind.h"

using namespace mlir;

namespace opweld::gk {
namespace {

bool isKnownNegative(const Size &size) { return (-1 - size).isNonNegative(); }

/// The result and `operand` differ at most in their size along `axis`.
LogicalResult expectSameBut(Operation *op, Value operand, uint64_t axis) {
  Shape from = shapeOf(operand);
  Shape to = shapeOf(op->getResult(0));
  if (axis >= to.size())
    return op->emitOpError() << "needs an axis below the rank " << to.size();
  if (from.size() == to.size())
    from[axis] = to[axis];
  if (from != to)
    return op->emitOpError() << "needs " << toString(shapeOf(operand)) << " and " << toString(to)
                             << " to differ only along axis " << axis;
  return success();
}

LogicalResult expectIndices(Operation *op, Value indices, ArrayRef<Size> shape) {
  if (indices.getType() != tensorType(shape, IntegerType::get(op->getContext(), 64)))
    return op->emitOpError() << "needs indices of i64 with the shape " << toString(shape);
  return success();
}

LogicalResult expectElements(Operation *op, Domain domain) {
  Type element = elementOf(op->getOperand(0));
  if (!contains(domain, element))
    return op->emitOpError() << "takes " << describe(domain) << " elements, not " << element;
  if (elementOf(op->getResult(0)) != element)
    return op->emitOpError() << "gives elements of " << element;
  return success();
}

/// `op` walks a box of shape `to` in its first operand.
LogicalResult expectBoxInside(auto op, ArrayRef<Size> to) {
  Shape from = shapeOf(op->getOperand(0));
  auto isAxis = [&](int64_t axis) { return axis >= 0 && axis < std::ssize(from); };
  if (op.getOffsets().getValues().size() != from.size() || op.getAxes().size() != to.size() ||
      op.getSteps().size() != to.size() || !llvm::all_of(op.getAxes(), isAxis))
    return op.emitOpError("needs an offset for each source axis, and a source axis and a step for "
                          "each result axis");
  if (product(to) == 0)
    return success();
  Shape lowest(op.getOffsets().getValues());
  Shape highest = lowest;
  for (auto [axis, step, size] : llvm::zip(op.getAxes(), op.getSteps(), to))
    (step < 0 ? lowest : highest)[axis] += (size - 1) * step;
  for (auto [axis, size] : llvm::enumerate(from))
    if (isKnownNegative(lowest[axis]) || isKnownNegative(size - 1 - highest[axis]))
      return op.emitOpError() << "leaves its source along axis " << axis;
  return success();
}

} // namespace

LogicalResult SliceOp::verify() { return expectBoxInside(*this, shapeOf(getResult())); }

Shape UpdateOp::boxShape() {
  Shape shape = shapeOf(getValues());
  if (getIndices())
    shape[*getAxis()] = getLengthAttr().getValue();
  return shape;
}

LogicalResult UpdateOp::verify() {
  Shape shape = shapeOf(getValues());
  if (elementOf(getValues()) != elementOf(getTarget()))
    return emitOpError("needs values of its target's element type");
  if (bool(getIndices()) != bool(getAxisAttr()) || bool(getIndices()) != bool(getLengthAttr()))
    return emitOpError("needs indices, an axis and a length, or none of them");
  if (getIndices() && *getAxis() >= shape.size())
    return emitOpError() << "needs an axis below the rank " << shape.size();
  if ((getIndices() && failed(expectIndices(*this, getIndices(), shape))) ||
      failed(expectBoxInside(*this, boxShape())))
    return failure();
  SmallVector<int64_t> moved;
  for (auto [axis, step, size] : llvm::zip(getAxes(), getSteps(), boxShape())) {
    if (size == 1)
      continue;
    if (step == 0 || llvm::is_contained(moved, axis))
      return emitOpError() << "may reach an element twice along axis " << axis;
    moved.push_back(axis);
  }
  return success();
}

LogicalResult PadOp::verify() {
  Shape from = shapeOf(getSource());
  Shape to = shapeOf(getResult());
  if (from.size() != to.size() || getOffsets().getValues().size() != from.size())
    return emitOpError("needs an offset and a result axis for each source axis");
  for (auto [axis, offset] : llvm::enumerate(getOffsets().getValues()))
    if (isKnownNegative(offset) || isKnownNegative(to[axis] - from[axis] - offset))
      return emitOpError() << "has no room for its source along axis " << axis;
  if (!isa<IntegerAttr, FloatAttr>(getFill()) || getFill().getType() != elementOf(getSource()))
    return emitOpError("needs a fill value of its element type");
  return success();
}

LogicalResult ConcatOp::verify() {
  if (getInputs().size() > kMaxInputs)
    return emitOpError() << "takes at most " << kMaxInputs << " operands";
  Size total;
  for (Value input : getInputs()) {
    if (failed(expectSameBut(*this, input, getAxis())))
      return failure();
    total += shapeOf(input)[getAxis()];
  }
  if (shapeOf(getResult())[getAxis()] != total)
    return emitOpError() << "gives " << total.str() << " elements along axis " << getAxis();
  return success();
}

LogicalResult GatherOp::verify() {
  return success(succeeded(expectSameBut(*this, getSource(), getAxis())) &&
                 succeeded(expectIndices(*this, getIndices(), shapeOf(getResult()))) &&
                 succeeded(expectElements(*this, Domain::Any)));
}

LogicalResult ScanOp::verify() {
  if (getLogarithmic() && getKind() != ReduceKind::Sum)
    return emitOpError("can be logarithmic only as a sum");
  Domain domain = getLogarithmic() ? Domain::Float : infoOf(combinerOf(getKind())).domain;
  return success(succeeded(expectSameBut(*this, getSource(), getAxis())) &&
                 succeeded(expectElements(*this, domain)));
}

LogicalResult ScatterOp::verify() {
  return success(succeeded(expectSameBut(*this, getSource(), getAxis())) &&
                 succeeded(expectIndices(*this, getIndices(), shapeOf(getSource()))) &&
                 succeeded(expectElements(*this, infoOf(combinerOf(getKind())).domain)));
}

LogicalResult SegmentSumOp::verify() {
  if (failed(expectSameBut(*this, getSource(), getAxis())))
    return failure();
  Size segments = shapeOf(getResult())[getAxis()];
  return success(succeeded(expectIndices(*this, getBegins(), segments)) &&
                 succeeded(expectIndices(*this, getEnds(), segments)) &&
                 succeeded(expectElements(*this, Domain::Number)));
}

LogicalResult TopKOp::verify() {
  Shape to = shapeOf(getResult());
  if (failed(expectSameBut(*this, getSource(), to.size() - 1)))
    return failure();
  if (isKnownNegative(shapeOf(getSource()).back() - to.back()))
    return emitOpError("cannot pick more elements than there are");
  return expectIndices(*this, getResult(), to);
}

} // namespace opweld::gk
