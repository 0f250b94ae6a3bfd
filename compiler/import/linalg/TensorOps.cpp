// The ops of the `tensor` dialect, but for its slices.

#include "compiler/import/linalg/Bodies.h"
#include "compiler/import/linalg/FunctionImporter.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

class TensorOpImporter {
public:
  explicit TensorOpImporter(FunctionImporter &importer)
      : importer(importer), builder(importer.builder) {}

  Tensor import(tensor::EmptyOp op);
  Tensor import(tensor::SplatOp op);
  Tensor import(tensor::GenerateOp op);
  Tensor import(tensor::FromElementsOp op);
  Tensor import(tensor::CastOp op) { return importer.tensorOf(op.getSource()); }
  Tensor import(tensor::DimOp op);
  Tensor import(tensor::CollapseShapeOp op);
  Tensor import(tensor::ExpandShapeOp op);
  Tensor import(tensor::ReshapeOp op);
  Tensor import(tensor::ExtractOp op);
  Tensor import(tensor::ConcatOp op);
  Tensor import(tensor::PadOp op);

  /// The elements of the result, if they are sizes.
  std::optional<Shape> elements;

private:
  Shape requireShape(ArrayRef<OpFoldResult> sizes);
  Shape shapeFrom(RankedTensorType type, ValueRange dynamicSizes);
  /// What `body` yields for the position of each element of `shape`.
  Tensor generate(Block &body, ArrayRef<Size> shape);

  FunctionImporter &importer;
  TensorBuilder &builder;
};

Shape TensorOpImporter::requireShape(ArrayRef<OpFoldResult> sizes) {
  return importer.requireNonNegative(importer.requireSizes(sizes));
}

Shape TensorOpImporter::shapeFrom(RankedTensorType type, ValueRange dynamicSizes) {
  return requireShape(getMixedValues(type.getShape(), dynamicSizes, builder.ops));
}

Tensor TensorOpImporter::generate(Block &body, ArrayRef<Size> shape) {
  Location location = builder.location;
  importer.setLoops(FunctionImporter::Loops{Shape(shape), axisRange(0, std::ssize(shape))});
  for (BlockArgument position : body.getArguments())
    importer.defineIndex(position, position.getArgNumber());
  for (Operation &op : body.without_terminator())
    importer.import(&op);
  importer.setLoops(std::nullopt);
  if (builder.failed())
    return builder.poison();
  builder.location = location;
  return broadcast(importer.tensorOf(body.getTerminator()->getOperand(0)), shape);
}

/// Its contents are undefined, so they may as well be zeros.
Tensor TensorOpImporter::import(tensor::EmptyOp op) {
  Shape shape = shapeFrom(op.getType(), op.getDynamicSizes());
  return broadcast(builder.scalar(0, elementFor(op.getType())), shape);
}

Tensor TensorOpImporter::import(tensor::SplatOp op) {
  return broadcast(importer.tensorOf(op.getInput()), shapeFrom(op.getType(), op.getDynamicSizes()));
}

Tensor TensorOpImporter::import(tensor::GenerateOp op) {
  return generate(op.getBody().front(), shapeFrom(op.getType(), op.getDynamicExtents()));
}

Tensor TensorOpImporter::import(tensor::FromElementsOp op) {
  Results parts;
  Shape sizes;
  for (Value element : op.getElements()) {
    parts.push_back(atLeastVector(importer.tensorOf(element)));
    if (std::optional<Size> size = importer.sizeOf(element))
      sizes.push_back(*size);
  }
  if (sizes.size() == parts.size())
    elements = sizes;
  Shape shape = shapeFrom(op.getType(), {});
  return parts.empty() ? broadcast(builder.scalar(0, elementFor(op.getType())), shape)
                       : reshape(concat(parts, 0), shape);
}

Tensor TensorOpImporter::import(tensor::DimOp op) {
  Tensor x = importer.tensorOf(op.getSource());
  std::optional<Size> axis = importer.sizeOf(op.getIndex());
  if (!axis || !axis->isConstant())
    return builder.decline("the axis must be a constant");
  if (axis->constant() < 0 || axis->constant() >= x.rank())
    return builder.fail("the shape {0} has no axis {1}", x.str(), axis->constant());
  elements = x.sizes(axis->constant());
  return indexOf(builder, elements->front());
}

Tensor TensorOpImporter::import(tensor::CollapseShapeOp op) {
  Tensor x = importer.tensorOf(op.getSrc());
  return reshape(x, llvm::map_to_vector(op.getReassociationIndices(),
                                        [&](ArrayRef<int64_t> axes) { return x.count(axes); }));
}

Tensor TensorOpImporter::import(tensor::ExpandShapeOp op) {
  Tensor x = importer.tensorOf(op.getSrc());
  Shape shape = requireShape(op.getMixedOutputShape());
  // Each group on its own ties more sizes together than the total does.
  for (auto [whole, axes] : llvm::zip(x.shape(), op.getReassociationIndices())) {
    ArrayRef<Size> parts = ArrayRef(shape).slice(axes.front(), axes.size());
    if (!builder.unify(whole, gk::product(parts)))
      return builder.fail("a size of {0} does not expand to {1}", whole.str(), gk::toString(parts));
  }
  return reshape(x, shape);
}

Tensor TensorOpImporter::import(tensor::ReshapeOp op) {
  std::optional<Shape> shape = importer.sizesOf(op.getShape());
  if (!shape)
    return builder.decline(
        "the shape depends on data, but must follow from those of the arguments");
  return reshape(importer.tensorOf(op.getSource()), importer.requireNonNegative(*shape));
}

Tensor TensorOpImporter::import(tensor::ExtractOp op) {
  SmallVector<Coordinate> coordinates;
  for (Value index : op.getIndices()) {
    std::optional<Linear> linear = importer.linearOf(index);
    coordinates.push_back(linear ? Coordinate(*linear) : Coordinate(importer.tensorOf(index)));
  }
  auto *read = op->hasAttr(kSpeculatedAttr) ? readPaddedAt : readAt;
  Tensor y = read(importer.tensorOf(op.getTensor()), coordinates,
                  importer.loops() ? importer.loops()->extents : Shape());
  std::optional<Shape> sizes = importer.sizesOf(op.getTensor());
  std::optional<Size> index =
      coordinates.size() == 1 ? importer.sizeOf(op.getIndices().front()) : std::nullopt;
  if (sizes && index && index->isConstant() && size_t(index->constant()) < sizes->size())
    elements = Shape{(*sizes)[index->constant()]};
  return y;
}

Tensor TensorOpImporter::import(tensor::ConcatOp op) {
  return concat(importer.tensorsOf(op.getInputs()), int64_t(op.getDim()));
}

Tensor TensorOpImporter::import(tensor::PadOp op) {
  Margins margins{importer.requireSizes(op.getMixedLowPad()),
                  importer.requireSizes(op.getMixedHighPad())};
  Tensor x = cropNegative(importer.tensorOf(op.getSource()), margins);
  for (const Size &margin : llvm::concat<Size>(margins.before, margins.after))
    if (!requireAtMost(builder, 0, margin))
      return builder.decline("negative padding must be a constant");
  if (builder.failed())
    return builder.poison();
  return overlay(x, margins.before, generate(op.getRegion().front(), margins.around(x.shape())));
}

} // namespace

bool importTensorOp(FunctionImporter &importer, Operation *op) {
  using namespace tensor;
  TensorOpImporter ops(importer);
  std::optional<Tensor> y =
      llvm::TypeSwitch<Operation *, std::optional<Tensor>>(op)
          .Case<EmptyOp, SplatOp, GenerateOp, FromElementsOp, CastOp, DimOp, CollapseShapeOp,
                ExpandShapeOp, ReshapeOp, ExtractOp, ConcatOp, PadOp>(
              [&](auto known) { return ops.import(known); })
          .Default([](Operation *) { return std::nullopt; });
  if (y && ops.elements)
    importer.defineSizes(op->getResult(0), *y, *ops.elements);
  else if (y)
    importer.define(op->getResult(0), *y);
  return y.has_value();
}

} // namespace opweld::imports
