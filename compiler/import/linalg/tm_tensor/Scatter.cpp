// `tm_tensor.scatter`. updates[i] is a window over the last axes of the original, and indices[i, k]
// is where it starts along axis dimension_map[k].

#include "compiler/import/linalg/Composites.h"
#include "compiler/import/linalg/Conditions.h"
#include "compiler/import/linalg/Reductions.h"
#include "compiler/import/linalg/tm_tensor/Importers.h"
#include "expanders/Coordinates.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

StringRef scatterNamedFor(gk::ReduceKind kind) {
  switch (kind) {
  case gk::ReduceKind::Sum:
    return "TensorScatterAdd";
  case gk::ReduceKind::Prod:
    return "TensorScatterMul";
  case gk::ReduceKind::Max:
    return "TensorScatterMax";
  default:
    return "TensorScatterMin";
  }
}

/// The last axes, which each window covers in full, form a row. The others number the rows.
class ScatterImporter {
public:
  ScatterImporter(FunctionImporter &importer, tm_tensor::ScatterOp op)
      : importer(importer), builder(importer.builder), op(op),
        updates(importer.tensorOf(op.getIns().front())),
        indices(asIndices(importer.tensorOf(op.getIns().back()), "indices")),
        original(importer.tensorOf(op.getOuts().front())) {}

  Tensor run();

private:
  void readDimensionMap();
  /// The axis of the updates that moves along `axis` of the original. Below 1 if there is none.
  int64_t windowAxis(int64_t axis) const { return axis + updates.rank() - original.rank(); }
  int64_t countRowNumberAxes() const;
  Tensor rowNumbers(int64_t depth) const;

  FunctionImporter &importer;
  TensorBuilder &builder;
  tm_tensor::ScatterOp op;
  Tensor updates;
  Tensor indices;
  Tensor original;
  Axes mapped;
};

void ScatterImporter::readDimensionMap() {
  Size width = indices.count(1);
  if (!width.isConstant() || width == 0 || width.constant() > original.rank()) {
    builder.fail("indices has shape {0}, but its last size must lie between 1 and the rank {1}",
                 indices.str(), original.rank());
    return;
  }
  mapped = op.getDimensionMap() ? Axes(*op.getDimensionMap()) : axisRange(0, width.constant());
  int64_t known = 0;
  for (int64_t axis : original.axesFrom(0)) {
    known += llvm::is_contained(mapped, axis);
    if (!llvm::is_contained(mapped, axis) && windowAxis(axis) < 1)
      builder.fail("neither the indices nor the updates move along axis {0}", axis);
  }
  if (known != width.constant() || known != std::ssize(mapped))
    builder.fail("dimension_map must name an axis of its own for each column of the indices");
  indices = expectShape(indices, {updates.count(0), width}, "indices", "updates");
}

int64_t ScatterImporter::countRowNumberAxes() const {
  int64_t depth = original.rank();
  while (!llvm::is_contained(mapped, depth - 1) &&
         updates.count(windowAxis(depth - 1)) == original.count(depth - 1))
    --depth;
  return depth;
}

/// Where each row of the updates goes, or −1.
Tensor ScatterImporter::rowNumbers(int64_t depth) const {
  Shape extents = updates.sizes(axisRange(0, std::max<int64_t>(windowAxis(depth), 1)));
  Results coordinates;
  for (int64_t axis : axisRange(0, depth)) {
    Tensor position = windowAxis(axis) < 1 ? indexOf(builder, 0)
                                           : positionAlong(builder, extents, windowAxis(axis));
    if (const int64_t *column = llvm::find(mapped, axis); column != mapped.end())
      position = position + placeAxes(sliceAlong(indices, 1, column - mapped.begin(), 1), {0, 0},
                                      std::ssize(extents));
    coordinates.push_back(position);
  }
  return broadcast(flatIndex(coordinates, original.sizes(axisRange(0, depth))), extents);
}

Tensor ScatterImporter::run() {
  readDimensionMap();
  if (builder.failed())
    return builder.poison();
  int64_t depth = countRowNumberAxes();
  Tensor rows = asRows(original, depth);
  Tensor numbers = rowNumbers(depth);
  importer.forbid(isOutside(numbers, rows.count(0)), "an index is out of range");
  auto scatterInto = [&](StringRef name, Tensor initial, Tensor values) {
    Tensor y =
        expandOp(name, {broadcast(initial, rows.shape()), insertAxes(numbers, numbers.rank()),
                        broadcast(values, updates.shape())});
    return castTo(y, initial.element());
  };

  Block *body = op.getBody();
  RunningValue running{body->getArgument(1), yieldedBy(body), rows};
  importer.setLoops(
      FunctionImporter::Loops{updates.shape(), updates.axesFrom(0), builder.location});
  importer.define(body->getArgument(0), updates);
  Carried carried = importUncarried(importer, *body, {running.current});
  std::optional<Tensor> y = importFold(importer, running, carried,
                                       [&](gk::ReduceKind kind, Tensor initial, Tensor terms) {
                                         return scatterInto(scatterNamedFor(kind), initial, terms);
                                       });
  if (y)
    return reshape(*y, original.shape());
  if (carried.contains(running.next)) {
    if (!op.getUniqueIndices())
      return builder.decline("unless the indices are unique, the body must replace the element, or "
                             "take a sum, product, maximum or minimum");
    importer.define(running.current, take(rows, numbers, 0));
    importUncarried(importer, *body, {});
  }
  return reshape(scatterInto("TensorScatterUpdate", rows, importer.tensorOf(running.next)),
                 original.shape());
}

} // namespace

Results importScatter(FunctionImporter &importer, tm_tensor::ScatterOp op) {
  return {ScatterImporter(importer, op).run()};
}

} // namespace opweld::imports
