// Keeps the channels last from one convolution to the next.
//
// A channels-first convolution is expanded into a channels-last one between transposes, and its
// result is an *image*. One walk follows the channels of images from op to op, and builds each op
// again between transposes of its own. Simplification then cancels all but those at the borders:
//
//   conv(T(relu(T'(conv(T(x))))))   →   conv(T(T'(relu(T(T'(conv(T(x))))))))
//
// Only sums of floats change their order by it. So which tensors are images must depend on the ops
// alone. That is why the walk comes before simplification, which drops ops where a size is 1.

#include "ir/Graph.h"
#include "ir/Images.h"
#include "ir/kernel/DimensionGroups.h"
#include "passes/Passes.h"
#include "passes/layouts/Transposer.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
#define GEN_PASS_DEF_CHOOSELAYOUTSPASS
#include "passes/Passes.h.inc"

namespace {

/// How far back an operand is followed to find the order in which it lies.
constexpr int kMaxStepsToMemory = 8;

struct Image {
  Channels channels;
  /// A narrow convolution is as fast with the channels first, and leaves them there if it finds
  /// them there. This changes no result.
  bool isStoredLast = true;
  /// Whether a slice has added the axes of a sliding window.
  bool hasWindows = false;
  /// Whether it was reduced over channels, and so may have lost track of a lead or a trail.
  bool isStatistic = false;
};

/// Whether `axis` of `x` is the last of the argument or the result that its elements come from.
bool liesAlong(Value x, int64_t axis) {
  for (int step = 0; step < kMaxStepsToMemory; ++step) {
    Operation *op = x.getDefiningOp();
    if (auto transpose = dyn_cast_or_null<TransposeOp>(op))
      axis = transpose.getPermutation()[axis];
    else if (!isa_and_nonnull<MapOp, PadOp>(op) || op->hasAttr(kReordersAttr))
      break;
    x = op->getOperand(0);
  }
  SizesAttr strides = stridesOf(x);
  return strides ? strides.getValues()[axis] == 1 : axis + 1 == std::ssize(shapeOf(x));
}

class Walk {
public:
  explicit Walk(func::FuncOp graph) : fixed(fixedValues(graph)) {}
  void visit(Operation *op);

private:
  void start(TransposeOp op);
  std::optional<Image> imageAmong(Operation *op) const;
  std::optional<Image> follow(Operation *op, Image image) const;

  DenseSet<Value> fixed;
  DenseMap<Value, Image> images;
};

void Walk::start(TransposeOp op) {
  Image image;
  if (auto before = op.getSource().getDefiningOp<TransposeOp>()) {
    auto known = images.find(before.getSource());
    image.isStoredLast = (known != images.end() && known->second.isStoredLast) ||
                         liesAlong(before, op.getType().getRank() - 1);
  }
  images[op] = image;
}

/// The operand that the others are transposed like.
std::optional<Image> Walk::imageAmong(Operation *op) const {
  std::optional<Image> chosen;
  bool isStoredLast = false;
  for (Value operand : op->getOperands().drop_back(isa<SegmentSumOp>(op) ? 2 : 0))
    if (auto known = images.find(operand); known != images.end()) {
      if (!chosen || (chosen->isStatistic && !known->second.isStatistic))
        chosen = known->second;
      isStoredLast |= known->second.isStoredLast;
    }
  if (!chosen)
    return std::nullopt;
  chosen->isStoredLast = isStoredLast;
  if (!isa<MapOp, ReshapeOp, BroadcastOp, ReduceOp>(op))
    chosen->channels = chosen->channels.widened();
  return chosen;
}

/// What `op` makes of `image`, if that is an image too.
std::optional<Image> Walk::follow(Operation *op, Image image) const {
  Shape from = shapeOf(op->getOperand(0));
  Shape to = shapeOf(op->getResult(0));
  auto includesChannels = [&](ArrayRef<int64_t> axes) {
    return llvm::any_of(axes, [&](int64_t axis) { return image.channels.includes(axis); });
  };
  std::optional<Channels> channels = image.channels;
  if (isa<ReshapeOp>(op)) {
    channels = channels->reshaped(from, to);
  } else if (isa<BroadcastOp>(op)) {
    channels->first += std::ssize(to) - std::ssize(from);
    channels->last += std::ssize(to) - std::ssize(from);
  } else if (auto slice = dyn_cast<SliceOp>(op)) {
    channels = channels->viewedAlong(slice.getAxes());
    image.hasWindows |= to.size() > from.size();
  } else if (auto transpose = dyn_cast<TransposeOp>(op)) {
    channels = channels->viewedAlong(transpose.getPermutation());
    if (channels && channels->last + 1 == std::ssize(to))
      return std::nullopt;
  } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
    channels = channels->reduced(reduce.getAxes());
    image.isStatistic |= includesChannels(reduce.getAxes());
    image.hasWindows = false;
  } else if (auto dot = dyn_cast<DotOp>(op)) {
    // Only pooling carries channels through a product.
    if (!image.hasWindows || includesChannels(dot.getAxes()) ||
        images.contains(dot.getLeft()) == images.contains(dot.getRight()))
      return std::nullopt;
    image.hasWindows = false;
  } else if (!isPointwise(op) && !isa<ScanOp, ScatterOp, SegmentSumOp>(op)) {
    return std::nullopt;
  }
  if (!channels)
    return std::nullopt;
  image.channels = *channels;
  return image;
}

void Walk::visit(Operation *op) {
  bool isMarked = op->removeAttr(kImageAttr) != nullptr;
  if (auto transpose = dyn_cast<TransposeOp>(op);
      isMarked && transpose && transpose.getType().getRank() > 2)
    return start(transpose);
  if (op->getNumResults() != 1 || elementCount(op->getResult(0)) == 0 ||
      llvm::any_of(op->getOperands(), [](Value operand) { return elementCount(operand) == 0; }))
    return;
  Value value = op->getResult(0);
  // Fixed weights are packed once, straight from where they lie, and strides may suit as they are.
  if (int64_t rank = std::ssize(shapeOf(value));
      op->hasAttr(kReordersAttr) && isa<MapOp>(op) &&
      (rank == 0 || fixed.contains(value) || liesAlong(op->getOperand(0), rank - 1)))
    op->removeAttr(kReordersAttr);

  std::optional<Image> operand = imageAmong(op);
  std::optional<Image> result = operand ? follow(op, *operand) : std::nullopt;
  if (auto dot = dyn_cast<DotOp>(op);
      isMarked && dot && !dot.getAxes().empty() && dot.getAxes().front() > 2) {
    result = Image{{1, 2}, operand && operand->isStoredLast};
    operand = Image{{1, 2}, result->isStoredLast, /*hasWindows=*/true};
  }
  if (!result)
    return;
  if (isa<BroadcastOp>(op) && result->channels.first != operand->channels.first) {
    Shape shape = shapeOf(op->getOperand(0));
    shape.insert(shape.begin(), result->channels.first - operand->channels.first, 1);
    OpBuilder builder(op);
    op->setOperand(0, ReshapeOp::create(builder, op->getLoc(), tensorType(shape, elementOf(value)),
                                        op->getOperand(0)));
    operand->channels = result->channels;
  }

  Transposer transposer(op, operand->channels, result->channels);
  auto reduce = dyn_cast<ReduceOp>(op);
  Value rebuilt = value;
  if (reduce && dependsOnOrder(reduce))
    rebuilt = transposer.rebuildSum(reduce);
  else if (operand->isStoredLast && isa<ReduceOp, DotOp>(op))
    rebuilt = transposer.rebuildReduction(reduce ? reduce.getAxes() : cast<DotOp>(op).getAxes(),
                                          operand->hasWindows);
  else if (operand->isStoredLast && !isa<TransposeOp>(op))
    rebuilt = transposer.rebuild();
  if (rebuilt != value)
    value.replaceAllUsesWith(rebuilt);
  images[rebuilt] = *result;
}

struct ChooseLayoutsPass : impl::ChooseLayoutsPassBase<ChooseLayoutsPass> {
  void runOnOperation() override {
    Block &block = getOperation().front();
    if (llvm::none_of(block, [](Operation &op) { return op.hasAttr(kImageAttr); }))
      return markAllAnalysesPreserved();
    Walk walk(getOperation());
    for (Operation &op : block.without_terminator())
      walk.visit(&op);
    eraseDeadOps(block);
  }
};

} // namespace
} // namespace opweld
