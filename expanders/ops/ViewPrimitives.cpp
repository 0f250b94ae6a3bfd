// The primitives that only rearrange elements.

#include "expanders/ops/Families.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// The declared result decides. Only if it leaves several sizes open does `shape` count.
Results reshapeOp(OpCall &op) {
  Tensor x = op.input(0);
  Declared target = op.declared();
  auto openSizes = [&] { return llvm::count(target.shape, std::nullopt); };
  if (openSizes() > 1 && op.has("shape"))
    for (auto [size, given] : llvm::zip(target.shape, op.integers("shape")))
      if (!size && given >= 0)
        size = given;
  if (openSizes() > 1)
    return op.refuse("the shape {0} leaves more than one size open; name them in symbolic_shape",
                     target.str());

  Shape shape =
      llvm::map_to_vector<4>(target.shape, [](const auto &size) { return size.value_or(1); });
  if (!op.builder.typeOf(shape, x.element()))
    return {};
  if (auto *open = llvm::find(target.shape, std::nullopt); open != target.shape.end()) {
    Size known = op.builder.symbols.resolve(gk::product(shape));
    if (known == 0)
      return op.refuse("the shape {0} has no elements, so its -1 could be any size", target.str());
    shape[open - target.shape.begin()] =
        x.count().exactDiv(known).value_or(gk::floorDiv(x.count(), known));
  }
  return {reshape(x, shape)};
}

/// A size that the declared result leaves open is that of x.
Results broadcastTo(OpCall &op) {
  Tensor x = op.input(0);
  auto sizes =
      llvm::map_to_vector(op.declared().shape, [](const auto &size) { return size.value_or(1); });
  return {broadcast(x, commonShape(sizes, x.shape()))};
}

Results transposeOp(OpCall &op) {
  Integers permutation = op.integers("perm");
  Tensor x = permutation.empty() ? op.input(0) : atLeastVector(op.input(0));
  if (permutation.empty() && x.count() == 1)
    return {x};
  for (int64_t &axis : permutation)
    axis = op.axisOf(axis, "perm", x);
  if (std::ssize(permutation) != x.rank() || !isPermutationVector(permutation))
    return op.refuse("perm must name each of the {0} axes of shape {1} once", x.rank(), x.str());
  return {transpose(x, permutation)};
}

} // namespace

OpRows viewPrimitives() {
  using enum Operand::Trait;
  return {
      {.names = {"Reshape"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"shape", Setting}},
       .attrs = {{.name = "shape", .type = AttrType::Integers, .isOptional = true}},
       .expand = reshapeOp,
       .summary = "The same elements in the declared shape",
       .fusion = Fusion::Index},
      {.names = {"BroadcastTo"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"shape", Unused}},
       .expand = broadcastTo,
       .summary = "x broadcast to the declared shape",
       .fusion = Fusion::Index},
      {.names = {"Transpose"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"perm", Setting}},
       .attrs = {{"perm", AttrType::Integers}},
       .expand = transposeOp,
       .summary = "Axis i is axis perm[i] of x",
       .fusion = Fusion::Index},
  };
}

} // namespace opweld::expanders
