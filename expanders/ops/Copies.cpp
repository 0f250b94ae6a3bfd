// Ops that keep a tensor's elements or only its shape.

#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

Results identity(OpCall &op) { return {op.input(0)}; }

template <int Value>
Results filledLike(OpCall &op) {
  Tensor x = op.input(0);
  return {broadcast(op.builder.scalar(Value, x.element()), x.shape())};
}

/// Each entry counts in the shape that the ones before it have left.
Results expandDims(OpCall &op) {
  Shape shape = op.input(0).shape();
  for (int64_t axis : op.integers("axis")) {
    int64_t rank = std::ssize(shape) + 1;
    if (axis < -rank || axis >= rank)
      return op.refuse("axis holds {0}, but a new axis of shape {1} must be from {2} to {3}", axis,
                       gk::toString(shape), -rank, rank - 1);
    shape.insert(shape.begin() + (axis < 0 ? axis + rank : axis), 1);
  }
  return {reshape(op.input(0), shape)};
}

Results squeeze(OpCall &op) {
  Tensor x = op.input(0);
  Axes axes = op.axes("axis", x);
  if (op.integers("axis").empty())
    llvm::erase_if(axes, [&](int64_t axis) { return x.count(axis) != 1; });
  Shape shape = x.shape();
  for (int64_t axis : axes) {
    shape[axis] = 1;
    if (!fit(x, shape))
      return op.refuse("axis {0} of shape {1} must have a size of 1", axis, x.str());
  }
  return {atLeastVector(dropAxes(x, axes))};
}

} // namespace

OpRows copyOps() {
  using enum Operand::Trait;
  const Operand moved = {"x", OwnType | ByParts};
  OpRows rows = {
      {.names = {"Identity"}, .inputs = {moved}, .expand = identity, .summary = "x"},
      {.names = {"ZerosLike"}, .inputs = {moved}, .expand = filledLike<0>, .summary = "Zeros"},
      {.names = {"OnesLike"},
       .inputs = {{"x", OwnType}},
       .expand = filledLike<1>,
       .summary = "Ones"},
      {.names = {"ExpandDims"},
       .inputs = {moved, {"axis", Setting}},
       .attrs = {{"axis", AttrType::Integers}},
       .formats = {kDefaultFormat},
       .expand = expandDims,
       .summary = "Inserts an axis of 1 for each entry of axis, one after the other"},
      {.names = {"Squeeze"},
       .inputs = {moved},
       .attrs = {{"axis", AttrType::Integers, Integers{}}},
       .formats = {kDefaultFormat},
       .expand = squeeze,
       .summary = "Drops the listed axes of 1, or all of them for an empty list"},
  };
  for (OpRow &row : rows) {
    row.types = gk::Domain::Any;
    row.fusion = Fusion::Index;
  }
  return rows;
}

} // namespace opweld::expanders
