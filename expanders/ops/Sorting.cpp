// The ops that put elements in order. NaN is the largest, −0 equals +0, and equal elements keep
// their order.

#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

Results valuesAndIndices(Tensor x, Tensor positions, int64_t axis) {
  TensorBuilder &builder = x.builder();
  if (builder.failed())
    return {};
  Requirement(builder)
      .atMost(x.count(axis), int64_t(INT32_MAX) + 1)
      .orRefuse("x has shape {0}, but int32 cannot hold the positions along axis {1}", x.str(),
                axis);
  return {gather(x, positions, axis), castTo(positions, builder.ops.getI32Type())};
}

Results topKOp(OpCall &op) {
  Tensor x = op.input(0);
  return valuesAndIndices(x, topK(x, op.integer("k")), x.rank() - 1);
}

/// Along the last axis. Read backwards, the descending order of the reversed row is ascending, and
/// has equal elements as they came.
Tensor sortedPositions(Tensor x, bool isDescending) {
  int64_t last = x.rank() - 1;
  Size length = x.count(last);
  if (isDescending)
    return topK(x, length);
  return indexOf(x.builder(), length - 1) - reverse(topK(reverse(x, last), length), last);
}

Results sort(OpCall &op) {
  Tensor x = op.input(0);
  int64_t axis = op.axis("axis", x);
  if (op.builder.failed())
    return {};
  Axes swap = x.axesFrom(0);
  std::swap(swap[axis], swap.back());
  Tensor positions = sortedPositions(transpose(x, swap), op.flag("descending"));
  return valuesAndIndices(x, transpose(positions, swap), axis);
}

} // namespace

OpRows sortingOps() {
  using enum Operand::Trait;
  using enum AttrType;
  const std::vector<Operand> outputs = {{"values", OwnType}, {"indices", OwnType}};
  return {
      {.names = {"TopK"},
       .inputs = {{"x", OwnType}, {"k", Setting}},
       .attrs = {{"k", Integer}},
       .outputs = outputs,
       .types = gk::Domain::Number,
       .formats = {kDefaultFormat},
       .expand = topKOp,
       .summary = "The k largest of the last axis, descending, ties by lower index; int32 indices",
       .fusion = Fusion::Serial,
       .isExpandable = false},
      {.names = {"Sort"},
       .inputs = {{"x", OwnType}},
       .attrs = {{"axis", Integer, int64_t(-1)}, {"descending", Flag, false}},
       .outputs = outputs,
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = sort,
       .summary =
           "x in order along axis, with NaN as the largest, ties by lower index; int32 indices",
       .fusion = Fusion::Serial,
       .isExpandable = false},
  };
}

} // namespace opweld::expanders
