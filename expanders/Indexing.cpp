#include "expanders/Indexing.h"

#include "expanders/ElementTypes.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// Each operand of a concat costs its readers a guarded load, so long lists become a tree.
constexpr size_t kMaxConcatInputs = 4;
static_assert(kMaxConcatInputs <= gk::ConcatOp::kMaxInputs);

gk::SizesAttr sizesAttr(TensorBuilder &builder, ArrayRef<Size> sizes) {
  return gk::SizesAttr::get(builder.ops.getContext(), builder.symbols.resolve(sizes));
}

/// The shape of `x`, but for `size` along `axis`.
Shape resized(Tensor x, int64_t axis, const Size &size) {
  Shape shape = x.shape();
  if (axis < x.rank())
    shape[axis] = size;
  return shape;
}

Size sizeAlong(Tensor x, int64_t axis) { return x.count({axis}); }

Requirement lyingInside(Tensor x, ArrayRef<Size> offsets, ArrayRef<Walk> walks) {
  Requirement inside(x.builder());
  for (const Walk &walk : walks)
    inside.atMost(0, walk.size);
  if (llvm::any_of(walks, [](const Walk &walk) { return walk.size == 0; }))
    return inside;
  Shape lowest(offsets);
  Shape highest(offsets);
  for (const Walk &walk : walks)
    (walk.step < 0 ? lowest : highest)[walk.axis] += (walk.size - 1) * walk.step;
  for (auto [low, high, size] : llvm::zip(lowest, highest, x.shape()))
    inside.atMost(0, low).atMost(high, size - 1);
  return inside;
}

/// `parts` are not empty and agree in all but their size along `axis`.
Tensor concatTree(ArrayRef<Tensor> parts, int64_t axis) {
  if (parts.size() == 1)
    return parts.front();
  size_t branches = std::min(parts.size(), kMaxConcatInputs);
  SmallVector<Value, kMaxConcatInputs> values;
  Size total;
  for (size_t k = 0; k < branches; ++k) {
    size_t first = parts.size() * k / branches;
    Tensor branch = concatTree(parts.slice(first, parts.size() * (k + 1) / branches - first), axis);
    values.push_back(branch.value());
    total += sizeAlong(branch, axis);
  }
  Tensor first = parts.front();
  return first.builder().create<gk::ConcatOp>(resized(first, axis, total), first.element(),
                                              ValueRange(values), uint64_t(axis));
}

} // namespace

bool requireAtMost(TensorBuilder &builder, const Size &low, const Size &high) {
  return Requirement(builder).atMost(low, high).isPossible();
}

Tensor iota(TensorBuilder &builder, const Size &size, int64_t trailingAxes) {
  return insertAxes(builder.create<gk::IotaOp>({size}, builder.ops.getI64Type()), 1, trailingAxes);
}

Tensor indexOf(TensorBuilder &builder, const Size &size) {
  Type i64 = builder.ops.getI64Type();
  if (size.isConstant())
    return builder.constant(DenseElementsAttr::get(gk::tensorType({}, i64), size.constant()));
  return builder.create<gk::SizeOp>({}, i64, gk::SizeAttr::get(i64.getContext(), size));
}

Tensor insertAxes(Tensor x, int64_t axis, int64_t count) {
  if (x.builder().failed())
    return x.builder().poison();
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, count, Size(1));
  return reshape(x, shape);
}

Tensor slice(Tensor x, ArrayRef<Size> offsets, ArrayRef<Walk> walks) {
  TensorBuilder &builder = x.builder();
  if (builder.failed())
    return builder.poison();
  Shape shape;
  Axes axes;
  SmallVector<int64_t, 4> steps;
  for (const Walk &walk : walks) {
    shape.push_back(builder.symbols.resolve(walk.size));
    axes.push_back(walk.axis);
    // A step that is never taken must not make a stride overflow.
    steps.push_back(shape.back() == 0 || shape.back() == 1 ? 1 : walk.step);
  }
  if (!lyingInside(x, offsets, walks)
           .orRefuse("a slice of shape {0} from {1} does not lie inside the shape {2}",
                     gk::toString(shape), gk::toString(offsets), x.str()))
    return builder.poison();
  if (shape == x.shape() && axes == x.axesFrom(0) && llvm::count(steps, 1) == x.rank())
    return x;
  return builder.create<gk::SliceOp>(shape, x.element(), x.value(), sizesAttr(builder, offsets),
                                     ArrayRef(axes), ArrayRef(steps));
}

Tensor box(Tensor x, ArrayRef<Size> offsets, ArrayRef<Size> sizes) {
  SmallVector<Walk, 4> walks;
  for (const Size &size : sizes)
    walks.push_back({std::ssize(walks), size});
  return slice(x, offsets, walks);
}

Tensor sliceAlong(Tensor x, int64_t axis, const Size &offset, const Size &size, int64_t step) {
  Shape offsets;
  SmallVector<Walk, 4> walks;
  for (const Size &whole : x.shape()) {
    bool isCut = std::ssize(walks) == axis;
    offsets.push_back(isCut ? offset : 0);
    walks.push_back(isCut ? Walk{axis, size, step} : Walk{std::ssize(walks), whole});
  }
  return slice(x, offsets, walks);
}

Tensor reverse(Tensor x, int64_t axis) {
  return sliceAlong(x, axis, sizeAlong(x, axis) - 1, sizeAlong(x, axis), -1);
}

Margins Margins::fromPairs(ArrayRef<int64_t> pairs, int64_t firstAxis, int64_t rank) {
  Margins margins{Shape(rank), Shape(rank)};
  for (auto [k, count] : llvm::enumerate(pairs))
    (k % 2 == 0 ? margins.before : margins.after)[firstAxis + k / 2] = count;
  return margins;
}

Shape Margins::around(ArrayRef<Size> inner) const {
  Shape shape(inner);
  for (auto [size, head, tail] : llvm::zip(shape, before, after))
    size += head + tail;
  return shape;
}

Tensor pad(Tensor x, ArrayRef<Size> offsets, ArrayRef<Size> shape, TypedAttr fill) {
  TensorBuilder &builder = x.builder();
  if (builder.failed())
    return builder.poison();
  Requirement inside(builder);
  for (auto [offset, size, room] : llvm::zip(offsets, x.shape(), shape))
    inside.atMost(0, offset).atMost(offset + size, room);
  if (!inside.orRefuse("the shape {0} at {1} does not lie inside the shape {2}", x.str(),
                       gk::toString(offsets), gk::toString(shape)))
    return builder.poison();
  if (builder.symbols.resolve(shape) == x.shape())
    return x;
  return builder.create<gk::PadOp>(shape, x.element(), x.value(), sizesAttr(builder, offsets),
                                   fill ? fill : scalarOf(0, x.element()));
}

Tensor padAlong(Tensor x, int64_t axis, const Size &offset, const Size &size) {
  if (x.builder().failed())
    return x.builder().poison();
  Shape offsets(x.rank());
  offsets[axis] = offset;
  return pad(x, offsets, resized(x, axis, size));
}

/// Each repeated axis is a broadcast of a new axis before it.
Tensor tile(Tensor x, ArrayRef<Size> multiples) {
  Shape shape = commonShape(x.shape(), Shape(multiples.size(), 1));
  Shape single;
  Shape repeated;
  for (auto [multiple, size] : llvm::zip(multiples, shape)) {
    if (multiple != 1) {
      single.push_back(1);
      repeated.push_back(multiple);
    }
    if (size != 1) {
      single.push_back(size);
      repeated.push_back(size);
    }
    size *= multiple;
  }
  return reshape(broadcast(reshape(x, single), repeated), shape);
}

Tensor concat(ArrayRef<Tensor> parts, int64_t axis) {
  Tensor first = parts.front();
  TensorBuilder &builder = first.builder();
  SmallVector<Tensor> kept;
  for (auto [position, part] : llvm::enumerate(parts)) {
    if (builder.failed())
      return builder.poison();
    if (part.element() != first.element())
      return builder.fail("the inputs mix {0} and {1}", nameOf(first.element()),
                          nameOf(part.element()));
    Size size = axis < part.rank() ? sizeAlong(part, axis) : 1;
    Tensor fitted = expectShape(part, resized(first, axis, size), "input " + Twine(position),
                                "joining input 0 along axis " + Twine(axis));
    if (size != 0)
      kept.push_back(fitted);
  }
  return kept.empty() ? first : concatTree(kept, axis);
}

Tensor asIndices(Tensor indices, const Twine &name) {
  TensorBuilder &builder = indices.builder();
  if (!builder.failed() && (isBool(indices.element()) || !isa<IntegerType>(indices.element())))
    return builder.fail("{0} is {1}, but must hold integers", name.str(),
                        nameOf(indices.element()));
  // Only a uint64 from 2^63 on wraps, and it becomes negative.
  return castTo(indices, builder.ops.getI64Type());
}

Tensor flatIndex(ArrayRef<Tensor> coordinates, ArrayRef<Size> sizes) {
  if (coordinates.size() == 1)
    return coordinates.front();
  TensorBuilder &builder = coordinates.front().builder();
  Tensor flat;
  Tensor isInside;
  for (auto [axis, k, size] : llvm::enumerate(coordinates, sizes)) {
    Tensor limit = indexOf(builder, size);
    Tensor fits = map(gk::MapKind::And, {-1 < k, k < limit});
    flat = axis == 0 ? k : flat * limit + k;
    isInside = axis == 0 ? fits : map(gk::MapKind::And, {isInside, fits});
  }
  return select(isInside, flat, -1);
}

Tensor gather(Tensor x, Tensor indices, int64_t axis) {
  Shape shape = resized(x, axis, sizeAlong(indices, axis));
  Value stretched = broadcast(indices, shape).value();
  return x.builder().create<gk::GatherOp>(shape, x.element(), x.value(), stretched, uint64_t(axis));
}

Tensor take(Tensor x, Tensor indices, int64_t axis) {
  if (x.builder().failed())
    return x.builder().poison();
  Shape flat(x.rank(), Size(1));
  flat[axis] = indices.count();
  Shape shape = x.sizes(axisRange(0, axis));
  shape.append(indices.shape());
  shape.append(x.sizes(x.axesFrom(axis + 1)));
  return reshape(gather(x, reshape(indices, flat), axis), shape);
}

Tensor scan(Tensor x, int64_t axis, bool isExclusive, bool isReversed) {
  return scan(gk::ReduceKind::Sum, x, axis, isExclusive, isReversed);
}

Tensor scan(gk::ReduceKind kind, Tensor x, int64_t axis, bool isExclusive, bool isReversed) {
  return x.builder().create<gk::ScanOp>(x.shape(), x.element(), kind, x.value(), uint64_t(axis),
                                        isExclusive, isReversed);
}

Tensor scatter(gk::ReduceKind kind, Tensor x, Tensor indices, int64_t axis, const Size &size) {
  Value stretched = broadcast(indices, x.shape()).value();
  return x.builder().create<gk::ScatterOp>(resized(x, axis, size), x.element(), kind, x.value(),
                                           stretched, uint64_t(axis));
}

Tensor segmentSum(Tensor x, Tensor begins, Tensor ends, int64_t axis) {
  return x.builder().create<gk::SegmentSumOp>(resized(x, axis, begins.count()), x.element(),
                                              x.value(), begins.value(), ends.value(),
                                              uint64_t(axis));
}

Tensor topK(Tensor x, const Size &k) {
  TensorBuilder &builder = x.builder();
  if (builder.failed())
    return builder.poison();
  int64_t last = x.rank() - 1;
  Requirement(builder)
      .atMost(0, k)
      .atMost(k, sizeAlong(x, last))
      .orRefuse("k is {0}, but must lie between 0 and the last size of the shape {1}", k.str(),
                x.str());
  return builder.create<gk::TopKOp>(resized(x, last, k), builder.ops.getI64Type(), x.value());
}

Tensor dot(Tensor a, Tensor b, int64_t reducedAxes) {
  TensorBuilder &builder = a.builder();
  if (builder.failed())
    return builder.poison();
  Type element = widened(a.element());
  Shape shape = commonShape(a.shape(), b.shape());
  Value left = broadcast(castTo(a, element), shape).value();
  Value right = broadcast(castTo(b, element), shape).value();
  Axes axes = axisRange(std::ssize(shape) - reducedAxes, std::ssize(shape));
  for (int64_t axis : axes)
    shape[axis] = 1;
  return dropAxes(builder.create<gk::DotOp>(shape, element, left, right, ArrayRef(axes)), axes);
}

} // namespace opweld::expanders
