// The ops that put whole tensors side by side.

#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

Results concatOp(OpCall &op) {
  Results parts = llvm::map_to_vector<4>(op.inputs(), atLeastVector);
  return {concat(parts, op.axis("axis", parts.front()))};
}

Results stack(OpCall &op) {
  int64_t axis = op.axis("axis", insertAxes(op.input(0), 0));
  return {concat(llvm::map_to_vector(op.inputs(), [&](Tensor x) { return insertAxes(x, axis); }),
                 axis)};
}

/// The multiples and the axes line up at their ends.
Results tilePrimitive(OpCall &op) {
  Tensor x = op.input(0);
  Shape multiples;
  for (int64_t multiple : op.integers("multiples")) {
    if (multiple < 0)
      return op.refuse("multiples holds {0}, but must not be negative", multiple);
    multiples.push_back(multiple);
  }
  return {tile(x, commonShape(multiples, Shape(x.rank(), 1)))};
}

Results tileOp(OpCall &op) {
  Tensor x = op.input(0);
  if (size_t given = op.integers("multiples").size(); std::cmp_less(given, x.rank()))
    return op.refuse("multiples has {0} entries, but the shape {1} needs at least {2}", given,
                     x.str(), x.rank());
  return tilePrimitive(op);
}

Results identityN(OpCall &op) { return Results(op.inputs()); }

} // namespace

OpRows joinOps() {
  using enum Operand::Trait;
  return {
      {.names = {"Concat"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", Variadic | ByParts}},
       .attrs = {{"axis", AttrType::Integer}},
       .expand = concatOp,
       .summary = "The inputs joined along axis",
       .fusion = Fusion::Index},
      {.names = {"Stack"},
       .inputs = {{"x", Variadic | SameShape | OwnType | ByParts}},
       .attrs = {{"axis", AttrType::Integer, int64_t(0)}},
       .outputs = {{"y", OwnType}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = stack,
       .summary = "The inputs along a new axis",
       .fusion = Fusion::Index},
      {.names = {"Tile"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"multiples", Setting}},
       .attrs = {{"multiples", AttrType::Integers}},
       .expand = tilePrimitive,
       .summary = "x repeated along each axis, as by `numpy.tile`",
       .fusion = Fusion::Index},
      {.names = {"Tile"},
       .inputs = {{"x", OwnType | ByParts}, {"multiples", Setting}},
       .attrs = {{"multiples", AttrType::Integers}},
       .outputs = {{"y", OwnType}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = tileOp,
       .summary = "x repeated along each axis; extra multiples add leading axes",
       .fusion = Fusion::Index},
      {.names = {"IdentityN"},
       .inputs = {{"x", Variadic | OwnType | OrComplex}},
       .outputs = {{"y", Variadic | OwnType | OrComplex}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = identityN,
       .summary = "Each input as it is",
       .fusion = Fusion::Index},
  };
}

} // namespace opweld::expanders
