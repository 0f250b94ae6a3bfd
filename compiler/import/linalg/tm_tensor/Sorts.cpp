// `tm_tensor.sort` and `tm_tensor.topk`. Their bodies give only the direction: as in PyTorch, NaN
// is the largest, and equal elements keep their order.

#include "compiler/import/linalg/Composites.h"
#include "compiler/import/linalg/Extremum.h"
#include "compiler/import/linalg/tm_tensor/Importers.h"
#include "expanders/ElementTypes.h"
#include "ir/Ops.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

constexpr const char *kUnknownOrder = "the body must do nothing but compare the two elements of "
                                      "one operand";

/// The positions of the first `count` elements of `x` in this order.
Tensor leadingPositions(Tensor x, const Extremum &order, int64_t axis, const Size &count) {
  TensorBuilder &builder = x.builder();
  if (builder.failed())
    return builder.poison();
  if (order.isMax && count != x.count(axis) && !isBool(x.element())) {
    Axes swap = x.axesFrom(0);
    std::swap(swap[axis], swap.back());
    return transpose(topK(transpose(order.read(x), swap), count), swap);
  }
  Tensor positions = expandOp("Sort", order.read(x),
                              {{"axis", builder.ops.getI64IntegerAttr(axis)},
                               {"descending", builder.ops.getBoolAttr(order.isMax)}},
                              /*output=*/1);
  return sliceAlong(asIndices(positions, "positions"), axis, 0, count);
}

/// How far the results are read along `axis`, if only by fixed slices. That is how torch-mlir
/// writes a top-k.
std::optional<int64_t> reachOfReaders(tm_tensor::SortOp op, int64_t axis) {
  int64_t reach = 0;
  for (Operation *user : op->getUsers()) {
    auto part = dyn_cast<tensor::ExtractSliceOp>(user);
    if (!part || part.getStaticOffsets()[axis] != 0 || part.getStaticStrides()[axis] != 1 ||
        part.isDynamicSize(axis))
      return std::nullopt;
    reach = std::max(reach, part.getStaticSize(axis));
  }
  return reach;
}

} // namespace

Results importSort(FunctionImporter &importer, tm_tensor::SortOp op) {
  auto axis = int64_t(op.getDimension());
  Results operands = importer.tensorsOf(op.getOuts());
  for (auto [number, x] : llvm::enumerate(operands))
    x = expectShape(x, operands.front().shape(), "operand " + Twine(number), "operand 0");
  Block *body = op.getBody();
  for (auto [number, key] : llvm::enumerate(operands)) {
    std::optional<Extremum> order =
        orderOf(yieldedBy(body), body->getArgument(2 * number), body->getArgument(2 * number + 1));
    if (!order || importer.builder.failed())
      continue;
    Size length = key.count(axis);
    std::optional<int64_t> reach = reachOfReaders(op, axis);
    Tensor positions = leadingPositions(key, *order, axis, reach ? Size(*reach) : length);
    return llvm::map_to_vector<4>(
        operands, [&](Tensor x) { return padAlong(gather(x, positions, axis), axis, 0, length); });
  }
  return {importer.builder.decline(kUnknownOrder)};
}

/// The elements of `outs` compete too. Of equal elements, that with the lower index wins.
Results importTopk(FunctionImporter &importer, tm_tensor::TopkOp op) {
  TensorBuilder &builder = importer.builder;
  auto axis = int64_t(op.getDimension());
  Block *body = op.getBody();
  std::optional<Extremum> order =
      orderOf(yieldedBy(body), body->getArgument(0), body->getArgument(1));
  if (!order)
    return {builder.decline(kUnknownOrder)};
  Tensor x = importer.tensorOf(op.getIns().front());
  Tensor best = importer.tensorOf(op.getOuts().front());
  Tensor kept = expectShape(importer.tensorOf(op.getOuts().back()), best.shape(),
                            "the indices of outs", "its values");
  if (builder.failed())
    return {};
  bool hasIndices = op.getIns().size() == 2;
  Tensor own =
      hasIndices
          ? expectShape(importer.tensorOf(op.getIns().back()), x.shape(), "indices", "x")
          : broadcast(castTo(positionAlong(builder, x.shape(), axis), kept.element()), x.shape());
  Results candidates = {concat({x, best}, axis), concat({own, kept}, axis)};
  auto pick = [&](Tensor positions) {
    for (Tensor &candidate : candidates)
      candidate = gather(candidate, positions, axis);
  };
  if (builder.failed())
    return {};
  if (hasIndices ||
      gk::splatOf(kept.value()) != gk::identityOf(gk::ReduceKind::Min, kept.element()))
    pick(leadingPositions(candidates.back(), {}, axis, candidates.back().count(axis)));
  pick(leadingPositions(candidates.front(), *order, axis, best.count(axis)));
  return candidates;
}

} // namespace opweld::imports
