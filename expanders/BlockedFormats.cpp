#include "expanders/BlockedFormats.h"

#include "expanders/OpRow.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// For each logical axis, the stored axes that count through it: one, or the tile and the place in
/// the tile.
SmallVector<Axes> storedAxes(StringRef format, int64_t logicalRank) {
  if (format == kNc1hwc0)
    return {{0}, {1, 4}, {2}, {3}};
  int64_t batch = logicalRank - 2;
  SmallVector<Axes> groups;
  for (int64_t axis = 0; axis < batch; ++axis)
    groups.push_back({axis});
  groups.append({{batch + 1, batch + 2}, {batch, batch + 3}});
  return groups;
}

Axes flatten(ArrayRef<Axes> groups) {
  Axes all;
  for (const Axes &group : groups)
    llvm::append_range(all, group);
  return all;
}

/// A reshape if only axes of size 1 move, so that the result is known to have the same bytes.
Tensor permute(Tensor x, ArrayRef<int64_t> order) {
  auto moved = llvm::filter_to_vector(order, [&](int64_t axis) { return x.count(axis) != 1; });
  return llvm::is_sorted(moved) ? reshape(x, x.sizes(order)) : transpose(x, order);
}

Tensor joinTiles(Tensor stored, ArrayRef<Axes> groups) {
  Shape shape;
  for (const Axes &group : groups)
    shape.push_back(stored.count(group));
  return reshape(permute(stored, flatten(groups)), shape);
}

/// An axis of size 1 stays 1 on both of its stored axes, so that it still broadcasts.
Tensor splitIntoTiles(Tensor logical, ArrayRef<Axes> groups) {
  Shape shape;
  for (auto [size, group] : llvm::zip(logical.shape(), groups)) {
    int64_t tile = size == 1 ? 1 : kTile;
    if (group.size() == 1)
      shape.push_back(size);
    else
      shape.append({size.exactDiv(tile).value_or(gk::floorDiv(size, tile)), tile});
  }
  return permute(reshape(logical, shape), invertPermutationVector(flatten(groups)));
}

StringRef patternOf(StringRef format) {
  return format == kNc1hwc0 ? "[N, C/16, H, W, 16]" : "[..., N/16, M/16, 16, 16]";
}

} // namespace

bool hasLogicalView(StringRef format) { return format == kFractalNz || format == kNc1hwc0; }

Tensor toLogical(Tensor stored, StringRef format, const Twine &name) {
  if (!hasLogicalView(format) || stored.builder().failed())
    return stored;
  Shape shape = stored.shape();
  int64_t tiledAxes = format == kFractalNz ? 2 : 1;
  std::optional<Tensor> fitted;
  if (format == kFractalNz ? shape.size() >= 4 : shape.size() == 5) {
    std::fill(shape.end() - tiledAxes, shape.end(), kTile);
    fitted = fit(stored, shape);
  }
  if (!fitted)
    return stored.builder().fail("{0} has shape {1}, but the format {2} needs {3}", name.str(),
                                 stored.str(), format, patternOf(format));
  return joinTiles(*fitted, storedAxes(format, stored.rank() - tiledAxes));
}

Tensor toStored(Tensor logical, StringRef format, const Twine &name) {
  if (!hasLogicalView(format) || logical.builder().failed())
    return logical;
  bool fits = format == kFractalNz ? logical.rank() >= 2 : logical.rank() == 4;
  SmallVector<Axes> groups = fits ? storedAxes(format, logical.rank()) : SmallVector<Axes>();
  for (auto [size, group] : llvm::zip(logical.shape(), groups))
    fits &= group.size() == 1 || !size.isConstant() || size.constant() % kTile == 0;
  if (!fits)
    return logical.builder().fail("{0} has the logical shape {1}, which the format {2} cannot "
                                  "store as {3}",
                                  name.str(), logical.str(), format, patternOf(format));
  return splitIntoTiles(logical, groups);
}

StoredOrder::StoredOrder(TensorBuilder &builder, StringRef format, ArrayRef<Size> logicalShape)
    : builder(builder), format(format), shape(logicalShape) {}

void StoredOrder::link(Tensor logical, Tensor stored) {
  if (logical.shape() == shape)
    twins[logical.value()] = stored;
}

Tensor StoredOrder::logicalOf(Tensor logical) const {
  return replacements.lookup_or(logical.value(), logical);
}

std::optional<Tensor> StoredOrder::storedOf(Tensor logical) const {
  auto found = twins.find(logical.value());
  return found == twins.end() ? std::nullopt : std::optional(found->second);
}

/// `logical` has the logical shape, or broadcasts to it.
Tensor StoredOrder::stored(Value logical) {
  Tensor x(builder, logical);
  if (std::optional<Tensor> twin = storedOf(x))
    return *twin;
  x = reshape(logicalOf(x), commonShape(x.shape(), Shape(shape.size(), 1)));
  return splitIntoTiles(x, storedAxes(format, x.rank()));
}

/// A literal if `op` stays as it is.
Tensor StoredOrder::twinOf(Operation *op) {
  SmallVector<Axes> groups = storedAxes(format, std::ssize(shape));
  Value result = op->getResult(0);
  if (auto reduction = dyn_cast<gk::ReduceOp>(op);
      reduction && hasLogicalShape(op->getOperand(0))) {
    Axes axes;
    for (int64_t axis : reduction.getAxes())
      llvm::append_range(axes, groups[axis]);
    llvm::sort(axes);
    return reduce(reduction.getKind(), stored(reduction.getSource()), axes);
  }
  if (!isa<gk::MapOp, gk::BroadcastOp>(op) || !hasLogicalShape(result))
    return {};
  auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value x) { return stored(x); });
  auto function = dyn_cast<gk::MapOp>(op);
  if (!function)
    return broadcast(inputs[0], splitIntoTiles(Tensor(builder, result), groups).shape());
  if (function.getKind() == gk::MapKind::Bitcast)
    return bitcast(inputs[0], gk::elementOf(result));
  return function.getKind() == gk::MapKind::Cast ? castTo(inputs[0], gk::elementOf(result))
                                                 : map(function.getKind(), inputs);
}

void StoredOrder::rewrite(ArrayRef<Operation *> ops) {
  OpBuilder::InsertionGuard guard(builder.ops);
  for (Operation *op : ops) {
    builder.ops.setInsertionPointAfter(op);
    Tensor twin = twinOf(op);
    if (builder.failed())
      return;
    if (!twin.isLiteral()) {
      twins[op->getResult(0)] = twin;
      replacements[op->getResult(0)] = joinTiles(twin, storedAxes(format, std::ssize(shape)));
      continue;
    }
    for (OpOperand &operand : op->getOpOperands())
      operand.set(logicalOf(Tensor(builder, operand.get())).value());
  }
}

} // namespace opweld::expanders
