#include "passes/simplify/BlockMoments.h"

#include "ir/Ops.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

/// With 512 channels of f32, a block and the next one fill half of a 1 MB cache.
constexpr int64_t kBlockRows = 128;
/// How many maps may lie between a sum and the mean that is made of it.
constexpr int kMaxStepsToMean = 4;

struct Moments {
  ReduceOp sum, squares;
  Value mean;
};

MapOp definedBy(Value value, MapKind kind) {
  auto map = value.getDefiningOp<MapOp>();
  return map && map.getKind() == kind ? map : MapOp();
}

bool sumsLeadingAxes(ReduceOp op) {
  Type element = elementOf(op);
  return op.getKind() == ReduceKind::Sum && (element.isF32() || element.isF64()) &&
         std::ssize(op.getAxes()) < op.getType().getRank() &&
         llvm::equal(op.getAxes(), llvm::seq<int64_t>(std::ssize(op.getAxes())));
}

Size rowsOf(ReduceOp sum) {
  Shape shape = shapeOf(sum.getSource());
  return product(ArrayRef(shape).take_front(sum.getAxes().size()));
}

/// Views do not count as steps, since sizes that are fixed at 1 make some of them vanish.
ReduceOp sumBehind(Value mean) {
  Operation *op = mean.getDefiningOp();
  for (int steps = 0; op && (isView(op) || (isa<MapOp>(op) && ++steps <= kMaxStepsToMean));)
    op = op->getOperand(0).getDefiningOp();
  return dyn_cast_or_null<ReduceOp>(op);
}

std::optional<Moments> match(ReduceOp squares) {
  MapOp product = definedBy(squares.getSource(), MapKind::Mul);
  if (!sumsLeadingAxes(squares) || !product || !llvm::all_equal(product.getInputs()))
    return std::nullopt;
  MapOp centred = definedBy(product.getInputs()[0], MapKind::Sub);
  auto means = centred ? centred.getInputs()[1].getDefiningOp<BroadcastOp>() : BroadcastOp();
  if (!means)
    return std::nullopt;
  Shape shape = shapeOf(means.getSource());
  shape.insert(shape.begin(), squares.getType().getRank() - shape.size(), 1);
  if (shape != shapeOf(squares))
    return std::nullopt;

  ReduceOp sum = sumBehind(means.getSource());
  if (!sum || !sumsLeadingAxes(sum) || sum.getSource() != centred.getInputs()[0] ||
      sum.getAxes() != squares.getAxes())
    return std::nullopt;
  return Moments{sum, squares, means.getSource()};
}

/// Its tensors have the axes [block, row, column].
class Rewriter {
public:
  explicit Rewriter(const Moments &found);
  void run();

private:
  Value reshape(Value x, ArrayRef<Size> shape) {
    return ReshapeOp::create(b, tensorType(shape, elementOf(x)), x);
  }
  Value broadcast(Value x, ArrayRef<Size> shape) {
    return BroadcastOp::create(b, tensorType(shape, elementOf(x)), x);
  }
  Value map(MapKind kind, Value x, Value y) {
    return MapOp::create(b, x.getType(), kind, ValueRange{x, broadcast(y, shapeOf(x))});
  }
  Value size(const Size &value) {
    return SizeOp::create(b, tensorType({}, b.getI64Type()), SizeAttr::get(b.getContext(), value));
  }
  Value sum(Value x, int64_t axis);
  Value inBlocks(Value matrix);
  Value rowCounts();

  Moments moments;
  ImplicitLocOpBuilder b;
  Size columns, rows, blocks;
  /// A lone block is not filled up, as zeros would not change its sums.
  Size blockRows;
};

Rewriter::Rewriter(const Moments &found)
    : moments(found), b(moments.sum.getLoc(), moments.sum), columns(elementCount(moments.sum)),
      rows(rowsOf(moments.sum)),
      blocks(rows.exactDiv(kBlockRows).value_or(ceilDiv(rows, kBlockRows))),
      blockRows(rows.exactDiv(kBlockRows) ? kBlockRows : min(rows, kBlockRows)) {}

Value Rewriter::sum(Value x, int64_t axis) {
  Shape shape = shapeOf(x);
  shape[axis] = 1;
  return ReduceOp::create(b, tensorType(shape, elementOf(x)), ReduceKind::Sum, x, ArrayRef(axis));
}

/// Fills the last block with zeros.
Value Rewriter::inBlocks(Value matrix) {
  Size width = shapeOf(matrix).back();
  Type element = elementOf(matrix);
  Value padded = PadOp::create(b, tensorType({blocks * blockRows, width}, element), matrix,
                               SizesAttr::get(b.getContext(), Shape(2, 0)), b.getZeroAttr(element));
  return reshape(padded, {blocks, blockRows, width});
}

Value Rewriter::rowCounts() {
  Value numbers = IotaOp::create(b, tensorType({blocks}, b.getI64Type()));
  Value left = map(MapKind::Add, map(MapKind::Mul, numbers, size(-kBlockRows)), size(rows));
  Value counts = blocks * blockRows == rows ? broadcast(size(blockRows), {blocks})
                                            : map(MapKind::Min, left, size(kBlockRows));
  return reshape(
      MapOp::create(b, tensorType({blocks}, elementOf(moments.sum)), MapKind::Cast, counts),
      {blocks, 1, 1});
}

void Rewriter::run() {
  Value x = inBlocks(reshape(moments.sum.getSource(), {rows, columns}));
  Value sums = sum(x, 1);
  Value total = reshape(sum(sums, 0), shapeOf(moments.sum));

  b.setLoc(moments.squares.getLoc());
  b.setInsertionPoint(moments.squares);
  Value counts = rowCounts();
  Value means = map(MapKind::Div, sums, counts);
  Value centred = map(MapKind::Sub, x, means);
  auto constant = [&](Attribute value, Type type, ArrayRef<Size> shape) {
    RankedTensorType scalar = tensorType({}, type);
    return broadcast(ConstantOp::create(b, scalar, DenseElementsAttr::get(scalar, value)), shape);
  };
  Value exists = inBlocks(constant(b.getBoolAttr(true), b.getI1Type(), {rows, 1}));
  Value zeros = constant(b.getZeroAttr(elementOf(x)), elementOf(x), shapeOf(x));
  centred = MapOp::create(b, x.getType(), MapKind::Select,
                          ValueRange{broadcast(exists, shapeOf(x)), centred, zeros});
  Value within = sum(map(MapKind::Mul, centred, centred), 1);
  Value offsets = map(MapKind::Sub, means, reshape(moments.mean, {columns}));
  Value rests = sum(centred, 1);
  Value weights =
      map(MapKind::Add, map(MapKind::Mul, offsets, counts), map(MapKind::Add, rests, rests));
  Value between = map(MapKind::Mul, offsets, weights);
  Value squares = reshape(sum(map(MapKind::Add, within, between), 0), shapeOf(moments.squares));

  moments.sum.replaceAllUsesWith(total);
  moments.squares.replaceAllUsesWith(squares);
}

} // namespace

bool mergeBlockMoments(Block &graph) {
  bool changed = false;
  for (ReduceOp op : llvm::to_vector(graph.getOps<ReduceOp>()))
    if (std::optional<Moments> moments = match(op)) {
      Rewriter(*moments).run();
      changed = true;
    }
  return changed;
}

} // namespace opweld
