#include "passes/layouts/Transposer.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {

static Shape collapsed(Shape shape, ArrayRef<int64_t> axes) {
  for (int64_t axis : axes)
    shape[axis] = 1;
  return shape;
}

Transposer::Transposer(Operation *op, Channels from, const Channels &to)
    : op(op), b(op->getLoc(), op), from(std::move(from)), result(shapeOf(op->getResult(0)), to) {}

Value Transposer::reshape(Value x, ArrayRef<Size> shape) {
  Type type = tensorType(shape, elementOf(x));
  return x.getType() == type ? x : ReshapeOp::create(b, type, x);
}

Value Transposer::transpose(Value x, ArrayRef<int64_t> order) {
  if (llvm::is_sorted(order))
    return x;
  Type type = tensorType(applyPermutation(ArrayRef<Size>(shapeOf(x)), order), elementOf(x));
  return TransposeOp::create(b, type, x, order);
}

Value Transposer::cast(Value x, Type element) {
  return elementOf(x) == element
             ? x
             : MapOp::create(b, tensorType(shapeOf(x), element), MapKind::Cast, x);
}

Value Transposer::reduce(ReduceKind kind, Value x, ArrayRef<int64_t> axes) {
  return ReduceOp::create(b, tensorType(collapsed(shapeOf(x), axes), elementOf(x)), kind, x, axes);
}

Value Transposer::transposed(Value operand) {
  ChannelsLast layout(shapeOf(operand), from);
  return transpose(reshape(operand, layout.pieces), layout.order);
}

Value Transposer::transposedBack(Value x) {
  x = reshape(x, applyPermutation(ArrayRef<Size>(result.pieces), result.order));
  return reshape(transpose(x, invertPermutationVector(result.order)), shapeOf(op->getResult(0)));
}

Value Transposer::rebuild() {
  Value source = op->getOperand(0);
  if (isa<ReshapeOp>(op)) {
    // Where nothing has to be transposed, the result must not become its operand, which is another
    // image.
    Value same = transposedBack(transposed(source));
    return same == source ? op->getResult(0) : same;
  }
  Type type = tensorType(applyPermutation(ArrayRef<Size>(result.pieces), result.order),
                         elementOf(op->getResult(0)));
  SmallVector<int64_t> order = ChannelsLast(shapeOf(source), from).order;
  SmallVector<int64_t> places = invertPermutationVector(order);
  SmallVector<Value> operands(op->getOperands());
  // The bounds of segments are vectors.
  for (Value &operand : MutableArrayRef(operands).drop_back(isa<SegmentSumOp>(op) ? 2 : 0))
    operand = transposed(operand);

  Operation *twin = b.clone(*op);
  twin->setOperands(operands);
  twin->getResult(0).setType(type);
  if (auto axis = op->getAttrOfType<IntegerAttr>("axis"))
    twin->setAttr("axis", b.getI64IntegerAttr(places[axis.getInt()]));
  if (auto offsets = op->getAttrOfType<SizesAttr>("offsets"))
    twin->setAttr("offsets",
                  SizesAttr::get(b.getContext(), applyPermutation(offsets.getValues(), order)));
  if (auto slice = dyn_cast<SliceOp>(twin)) {
    slice.setAxes(llvm::map_to_vector(result.order,
                                      [&](int64_t axis) { return places[slice.getAxes()[axis]]; }));
    slice.setSteps(applyPermutation(slice.getSteps(), result.order));
  }
  return transposedBack(twin->getResult(0));
}

Value Transposer::rebuildReduction(ArrayRef<int64_t> axes, bool reducesLast) {
  ChannelsLast layout(shapeOf(op->getOperand(0)), from);
  auto isReduced = [&](int64_t piece) { return llvm::is_contained(axes, layout.axes[piece]); };
  SmallVector<int64_t> order = layout.order;
  if (reducesLast) {
    llvm::erase_if(order, isReduced);
    llvm::append_range(order,
                       llvm::make_filter_range(llvm::seq(std::ssize(layout.pieces)), isReduced));
  }
  SmallVector<int64_t> reduced = llvm::filter_to_vector(
      llvm::seq<int64_t>(std::ssize(order)), [&](int64_t axis) { return isReduced(order[axis]); });
  SmallVector<Value> operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return transpose(reshape(operand, layout.pieces), order);
  });
  if (auto reduction = dyn_cast<ReduceOp>(op))
    return transposedBack(reduce(reduction.getKind(), operands[0], reduced));
  Type type = tensorType(collapsed(shapeOf(operands[0]), reduced), elementOf(operands[0]));
  return transposedBack(DotOp::create(b, type, operands[0], operands[1], reduced));
}

/// First over the positions, as columns, and then over the channels, as rows. A step over one
/// element is exact, so it does not matter which sizes are fixed at 1, nor what they stand for.
Value Transposer::rebuildSum(ReduceOp sum) {
  ChannelsLast layout(shapeOf(sum.getSource()), from);
  Value x = transposed(sum.getSource());
  // A kept first axis keeps `mergeBlockMoments` away, which would tell a batch of 1 from others.
  Shape shape = shapeOf(x);
  shape.insert(shape.begin(), 1);
  Type element = elementOf(x);
  x = cast(reshape(x, shape), byteWidth(element) < 4 ? b.getF32Type() : element);

  SmallVector<int64_t> positions;
  SmallVector<int64_t> channels;
  SmallVector<int64_t> others = {0};
  for (int64_t axis = 1; axis < std::ssize(shape); ++axis) {
    bool isReduced = llvm::is_contained(sum.getAxes(), layout.axes[layout.order[axis - 1]]);
    if (isReduced && axis <= layout.positions)
      positions.push_back(axis);
    (isReduced && axis > layout.positions ? channels : others).push_back(axis);
  }
  if (!positions.empty())
    x = reduce(sum.getKind(), x, positions);
  if (!channels.empty()) {
    auto rows = llvm::to_vector(llvm::seq<int64_t>(std::ssize(others), std::ssize(shape)));
    others.append(channels);
    x = reduce(sum.getKind(), transpose(x, others), rows);
  }
  return transposedBack(cast(x, element));
}

} // namespace opweld
