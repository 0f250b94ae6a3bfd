// `tensor.extract_slice`, `insert_slice` and `insert`, whose offsets and strides may be data.

#include "compiler/import/linalg/Conditions.h"
#include "compiler/import/linalg/FunctionImporter.h"
#include "compiler/import/linalg/Ranges.h"
#include "expanders/Update.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

/// A slice of `whole`. A view takes the axes that sizes describe, and all of each other one. Those
/// others are then picked from by a vector of positions.
class SliceImporter {
public:
  SliceImporter(FunctionImporter &importer, Value source, ArrayRef<Range> ranges);

  Tensor extract() const;
  Tensor insert(Tensor values) const;

private:
  /// Also knows a value of the data that can be only one number, as after a clamp.
  std::optional<Size> sizeOf(OpFoldResult given) const;
  Tensor tensorOf(OpFoldResult given) const;

  FunctionImporter &importer;
  TensorBuilder &builder;
  Tensor whole;
  Shape sizes;
  Shape offsets;
  SmallVector<Walk> walks;
  SmallVector<Positions> picks;
};

Tensor SliceImporter::tensorOf(OpFoldResult given) const {
  auto value = dyn_cast<Value>(given);
  return value ? importer.tensorOf(value) : indexOf(builder, *sizeOf(given));
}

std::optional<Size> SliceImporter::sizeOf(OpFoldResult given) const {
  auto value = dyn_cast<Value>(given);
  if (!value)
    return getConstantIntValue(given);
  if (std::optional<Size> size = importer.sizeOf(value); size || builder.failed())
    return size;
  llvm::ConstantRange range = rangeOf(importer.tensorOf(value).value());
  return range.isSingleElement() ? std::optional<Size>(range.getLower().getSExtValue())
                                 : std::nullopt;
}

SliceImporter::SliceImporter(FunctionImporter &importer, Value source, ArrayRef<Range> ranges)
    : importer(importer), builder(importer.builder), whole(importer.tensorOf(source)) {
  for (auto [range, room] : llvm::zip(ranges, whole.shape())) {
    Size size = importer.requireNonNegative(importer.requireSizes(range.size)).front();
    sizes.push_back(size);
    int64_t axis = std::ssize(walks);
    std::optional<Size> start = sizeOf(range.offset);
    std::optional<Size> step = size == 1 ? 1 : sizeOf(range.stride);
    if (start && step && step->isConstant()) {
      offsets.push_back(*start);
      walks.push_back({axis, size, step->constant()});
      continue;
    }
    offsets.push_back(0);
    walks.push_back({axis, room});
    picks.push_back({tensorOf(range.offset) + iota(builder, size) * tensorOf(range.stride), axis});
    importer.forbid(isOutside(picks.back().indices, room),
                    "the slice leaves its tensor along axis " + Twine(axis));
  }
}

Tensor SliceImporter::extract() const {
  Tensor part = slice(whole, offsets, walks);
  for (const Positions &pick : picks)
    part = take(part, pick.indices, pick.axis);
  return part;
}

/// An update takes positions on one axis. So for several, it writes back whole slabs along the
/// first, in which the others have been updated.
Tensor updateAt(Tensor x, Tensor values, ArrayRef<Size> offsets, ArrayRef<Walk> walks,
                ArrayRef<Positions> picks) {
  auto [indices, axis] = picks.front();
  if (picks.size() > 1) {
    Tensor slabs = take(slice(x, offsets, walks), indices, axis);
    if (x.builder().failed())
      return slabs;
    SmallVector<Walk> all;
    for (const Size &size : slabs.shape())
      all.push_back({std::ssize(all), size});
    values = updateAt(slabs, values, Shape(all.size()), all, picks.drop_front());
  }
  indices = broadcast(placeAxes(indices, axis, values.rank()), values.shape());
  return update(x, values, offsets, walks, Positions{indices, axis});
}

Tensor SliceImporter::insert(Tensor values) const {
  values = expectShape(values, sizes, "the source", "the slice");
  if (llvm::any_of(walks, [](const Walk &walk) { return walk.step == 0; }))
    builder.fail("a stride is 0, so elements would overwrite each other");
  if (builder.failed())
    return builder.poison();
  if (!picks.empty())
    return updateAt(whole, values, offsets, walks, picks);
  // An overlay needs no memory of its own, since its readers can choose between the two.
  if (llvm::all_of(walks, [](const Walk &walk) { return walk.step == 1; }))
    return overlay(values, offsets, whole);
  return update(whole, values, offsets, walks);
}

SmallVector<Range> rangesOf(OffsetSizeAndStrideOpInterface op) {
  SmallVector<Range> ranges;
  for (auto [offset, size, stride] :
       llvm::zip(op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides()))
    ranges.push_back({offset, size, stride});
  return ranges;
}

Axes axesIn(const llvm::SmallBitVector &bits) {
  return llvm::to_vector_of<int64_t, 4>(bits.set_bits());
}

} // namespace

bool importSliceOp(FunctionImporter &importer, Operation *op) {
  if (auto extract = dyn_cast<tensor::ExtractSliceOp>(op)) {
    Tensor part = SliceImporter(importer, extract.getSource(), rangesOf(extract)).extract();
    importer.define(extract, dropAxes(part, axesIn(extract.getDroppedDims())));
  } else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
    Tensor values = importer.tensorOf(insert.getSource());
    for (int64_t axis : axesIn(insert.getDroppedDims()))
      values = insertAxes(values, axis);
    importer.define(insert,
                    SliceImporter(importer, insert.getDest(), rangesOf(insert)).insert(values));
  } else if (auto single = dyn_cast<tensor::InsertOp>(op)) {
    Attribute one = importer.builder.ops.getIndexAttr(1);
    auto ranges =
        llvm::map_to_vector(single.getIndices(), [&](Value at) { return Range{at, one, one}; });
    Tensor element = importer.tensorOf(single.getScalar());
    importer.define(single, SliceImporter(importer, single.getDest(), ranges).insert(element));
  } else {
    return false;
  }
  return true;
}

} // namespace opweld::imports
