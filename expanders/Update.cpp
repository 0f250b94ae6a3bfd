#include "expanders/Update.h"

using namespace mlir;

namespace opweld::expanders {

Tensor update(Tensor x, Tensor values, ArrayRef<Size> offsets, ArrayRef<Walk> walks,
              const std::optional<Positions> &positions) {
  TensorBuilder &builder = x.builder();
  Requirement inside(builder);
  Tensor old = slice(x, offsets, walks);
  if (builder.failed())
    return builder.poison();
  Shape box = old.shape();
  inside.orRefuse("an update of shape {0} from {1} does not lie inside the shape {2}",
                  gk::toString(box), gk::toString(offsets), x.str());
  SmallVector<int64_t> axes;
  SmallVector<int64_t> steps;
  for (auto [walk, size] : llvm::zip(walks, box)) {
    axes.push_back(walk.axis);
    // A step that is never taken must not make a stride overflow.
    steps.push_back(size == 0 || size == 1 ? 1 : walk.step);
  }
  OpBuilder &ops = builder.ops;
  return builder.create<gk::UpdateOp>(
      x.shape(), x.element(), x.value(), values.value(),
      positions ? positions->indices.value() : Value(),
      ops.getAttr<gk::SizesAttr>(builder.symbols.resolve(offsets)), ops.getDenseI64ArrayAttr(axes),
      ops.getDenseI64ArrayAttr(steps),
      positions ? ops.getI64IntegerAttr(positions->axis) : IntegerAttr(),
      positions ? ops.getAttr<gk::SizeAttr>(box[positions->axis]) : gk::SizeAttr());
}

Tensor updateLike(gk::UpdateOp op, ArrayRef<Tensor> operands,
                  function_ref<Size(const Size &)> translate) {
  SmallVector<Walk> walks;
  for (auto [axis, size, step] : llvm::zip(op.getAxes(), op.boxShape(), op.getSteps()))
    walks.push_back({axis, translate(size), step});
  std::optional<Positions> positions;
  if (op.getIndices())
    positions = Positions{operands[2], op.getAxisAttr().getInt()};
  return update(operands[0], operands[1],
                llvm::map_to_vector(op.getOffsets().getValues(), translate), walks, positions);
}

} // namespace opweld::expanders
