#include "compiler/reference/Tensors.h"

#include "ir/Graph.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::reference {

Extents rowMajorStrides(ArrayRef<int64_t> shape) {
  Extents strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

int64_t countOf(ArrayRef<int64_t> shape) {
  return llvm::is_contained(shape, 0) ? 0 : llvm::product_of(shape);
}

int64_t Layout::operator()(int64_t number) const {
  int64_t position = offset;
  for (size_t axis = shape.size(); axis-- > 0 && number != 0;) {
    position += number % shape[axis] * strides[axis];
    number /= shape[axis];
  }
  return position;
}

Number Tensor::operator[](int64_t number) const {
  for (const Layout &layout : layouts)
    number = layout(number);
  if (memory)
    return type.load(memory, number);
  return listed.empty() ? number : listed[listed.size() == 1 ? 0 : number];
}

Extents Tensors::evaluate(ArrayRef<Size> sizes) const {
  return llvm::map_to_vector<4>(sizes, [&](const Size &size) { return size.estimate(symbols); });
}

Layout Tensors::layoutOf(Operation *view) const {
  Extents source = evaluate(shapeOf(view->getOperand(0)));
  Extents strides = rowMajorStrides(source);
  Layout layout{evaluate(shapeOf(view->getResult(0)))};
  if (auto transpose = dyn_cast<TransposeOp>(view)) {
    for (int64_t axis : transpose.getPermutation())
      layout.strides.push_back(strides[axis]);
  } else if (auto slice = dyn_cast<SliceOp>(view)) {
    for (auto [axis, step] : llvm::zip(slice.getAxes(), slice.getSteps()))
      layout.strides.push_back(strides[axis] * step);
    for (auto [offset, stride] : llvm::zip(evaluate(slice.getOffsets().getValues()), strides))
      layout.offset += offset * stride;
  } else if (isa<UnpackOp>(view)) {
    layout = {{source[0], source[2], source[1]}, {strides[0], strides[2], strides[1]}};
  } else {
    layout.strides.resize(layout.shape.size() - source.size());
    for (auto [size, stride] : llvm::zip(source, strides))
      layout.strides.push_back(size == 1 ? 0 : stride);
  }
  return layout;
}

Tensor Tensors::operator[](Value value) const {
  Tensor tensor(evaluate(shapeOf(value)), ElementType(elementOf(value)));
  if (countOf(tensor.shape) == 0)
    return tensor;
  for (; isView(value.getDefiningOp()); value = value.getDefiningOp()->getOperand(0))
    if (!value.getDefiningOp<ReshapeOp>())
      tensor.layouts.push_back(layoutOf(value.getDefiningOp()));
  if (SizesAttr strides = stridesOf(value))
    tensor.layouts.push_back({evaluate(shapeOf(value)), evaluate(strides.getValues())});
  tensor.memory = memory.lookup(value);
  if (auto size = value.getDefiningOp<SizeOp>())
    tensor.listed.push_back(size.getValue().getValue().estimate(symbols));
  if (auto constant = value.getDefiningOp<ConstantOp>())
    for (Attribute element : constant.getValue().getValues<Attribute>()) {
      tensor.listed.push_back(numberOf(element));
      if (constant.getValue().isSplat())
        break;
    }
  return tensor;
}

Number numberOf(Attribute attribute) {
  if (auto real = dyn_cast<FloatAttr>(attribute))
    return real.getValueAsDouble();
  auto integer = cast<IntegerAttr>(attribute);
  return ElementType(integer.getType()).wrap(integer.getValue().getZExtValue());
}

} // namespace opweld::reference
