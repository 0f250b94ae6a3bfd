#include "passes/simplify/Updates.h"

#include "ir/Box.h"
#include "ir/Updates.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

Value sourceOf(ArrayRef<Operation *> views, Value value) {
  return views.empty() ? value : views.front()->getOperand(0);
}

/// The earliest value of which `value` is a box, and that box.
std::pair<Value, Box> boxOf(Value value) {
  SmallVector<Operation *> views = allViewsBefore(value);
  Value root = sourceOf(views, value);
  Box box(shapeOf(root));
  for (Operation *view : views)
    if (!box.apply(view)) {
      root = view->getResult(0);
      box = Box(shapeOf(root));
    }
  return {root, box};
}

Value reshaped(ImplicitLocOpBuilder &b, Value value, ArrayRef<Size> shape) {
  Type type = tensorType(shape, elementOf(value));
  return value.getType() == type ? value : ReshapeOp::create(b, type, value);
}

/// The same views of another tensor.
Value replay(ImplicitLocOpBuilder &b, ArrayRef<Operation *> views, Value source) {
  source = reshaped(b, source, shapeOf(views.front()->getOperand(0)));
  for (Operation *view : views) {
    Operation *twin = b.clone(*view);
    twin->setOperand(0, source);
    source = twin->getResult(0);
  }
  return source;
}

/// Makes `update` on `whole`, of which its own target is `box`. The result has the box's frame.
Value updateWhole(ImplicitLocOpBuilder &b, UpdateOp update, Value whole, Box box) {
  box.narrowTo(update);
  whole = reshaped(b, whole, box.frame);
  return UpdateOp::create(b, whole.getType(), whole, update.getValues(), update.getIndices(),
                          b.getAttr<SizesAttr>(box.offsets), b.getDenseI64ArrayAttr(box.axes()),
                          b.getDenseI64ArrayAttr(box.steps()), update.getAxisAttr(),
                          update.getLengthAttr());
}

/// An update of a transpose becomes the transpose of an update.
bool moveBeforeTransposes(UpdateOp update) {
  SmallVector<Operation *> views = viewsBefore<ReshapeOp, TransposeOp>(update.getTarget());
  if (llvm::none_of(views, llvm::IsaPred<TransposeOp>))
    return false;
  Value whole = views.front()->getOperand(0);
  Box box(shapeOf(whole));
  if (!llvm::all_of(views, [&](Operation *view) { return box.apply(view); }))
    return false;
  ImplicitLocOpBuilder b(update.getLoc(), update);
  update.replaceAllUsesWith(replay(b, views, updateWhole(b, update, whole, box)));
  return true;
}

/// For an update whose values are the new version of just the box that they replace.
bool joinWithInner(UpdateOp outer) {
  SmallVector<Operation *> views = viewsBefore<ReshapeOp, TransposeOp>(outer.getValues());
  auto inner = sourceOf(views, outer.getValues()).getDefiningOp<UpdateOp>();
  if (!inner || outer.getIndices())
    return false;
  auto narrow = [&](Box &box) {
    box.narrowTo(outer);
    for (Operation *view : llvm::reverse(views))
      if (auto transpose = dyn_cast<TransposeOp>(view))
        box.transpose(invertPermutationVector(transpose.getPermutation()));
      else if (!box.reshape(shapeOf(view->getOperand(0))))
        return false;
    return true;
  };
  Value whole = outer.getTarget();
  Box box(shapeOf(whole));
  auto [root, written] = boxOf(whole);
  auto [innerRoot, read] = boxOf(inner.getTarget());
  if (root != innerRoot || !narrow(box) || !narrow(written) || !written.isSameAs(read))
    return false;

  // Both targets are views of one value, so the outer one can be had where the inner one is.
  ImplicitLocOpBuilder b(inner.getLoc(), inner);
  if (SmallVector<Operation *> ofWhole = allViewsBefore(whole); !ofWhole.empty())
    whole = replay(b, ofWhole, ofWhole.front()->getOperand(0));
  Value joined = updateWhole(b, inner, whole, box);
  outer.replaceAllUsesWith(reshaped(b, joined, shapeOf(whole)));
  inner.replaceAllUsesWith(SliceOp::create(b, inner.getType(), joined,
                                           b.getAttr<SizesAttr>(box.offsets), box.axes(),
                                           box.steps())
                               .getResult());
  return true;
}

/// `u[1:] += v` first updates the view, and then assigns that view to itself.
bool dropWriteBack(UpdateOp update) {
  if (update.getIndices() || stripViews(update.getValues()) != stripViews(update.getTarget()))
    return false;
  auto [read, isReadExact] = Box::readBy(update.getValues());
  auto [written, isWrittenExact] = Box::readBy(update.getTarget());
  if (!isReadExact || !isWrittenExact)
    return false;
  written.narrowTo(update);
  if (!read.isSameAs(written))
    return false;
  update.replaceAllUsesWith(update.getTarget());
  return true;
}

/// Null unless the update replaces a box without gaps.
Value asSelect(UpdateOp update) {
  Shape sizes = shapeOf(update.getValues());
  Shape placed(update.getType().getRank(), 1);
  SmallVector<int64_t> order;
  for (auto [dim, axis, step, size] : llvm::enumerate(update.getAxes(), update.getSteps(), sizes)) {
    if (size != 1 && step != 1)
      return {};
    placed[axis] *= size;
    order.push_back(static_cast<int64_t>(dim));
  }
  if (update.getIndices())
    return {};
  ImplicitLocOpBuilder b(update.getLoc(), update);
  Type element = elementOf(update.getValues());
  llvm::sort(order, [&](int64_t x, int64_t y) {
    return std::pair(update.getAxes()[x], x) < std::pair(update.getAxes()[y], y);
  });
  Type ordered = tensorType(applyPermutation(ArrayRef<Size>(sizes), order), element);
  Value values = reshaped(b, TransposeOp::create(b, ordered, update.getValues(), order), placed);
  TypedAttr fill = splatOf(update.getTarget());
  Value padded = PadOp::create(b, update.getType(), values, update.getOffsets(),
                               fill ? fill : b.getZeroAttr(element));
  if (fill)
    return padded;
  RankedTensorType flag = tensorType({}, b.getI1Type());
  Value yes = ConstantOp::create(b, flag, DenseElementsAttr::get(flag, true));
  Value isNew = PadOp::create(b, tensorType(shapeOf(padded), b.getI1Type()),
                              BroadcastOp::create(b, tensorType(placed, b.getI1Type()), yes),
                              update.getOffsets(), b.getZeroAttr(b.getI1Type()));
  return MapOp::create(b, update.getType(), MapKind::Select,
                       ValueRange{isNew, padded, update.getTarget()});
}

/// `updates` has the update that has been made of each version so far.
bool readLatestVersion(OpOperand &operand, const DenseMap<Value, UpdateOp> &updates) {
  SmallVector<Operation *> views = allViewsBefore(operand.get());
  Value version = sourceOf(views, operand.get());
  if (views.empty() || !updates.contains(version))
    return false;
  Box read = Box::readBy(operand.get()).first;
  Value latest = version;
  while (UpdateOp update = updates.lookup(latest)) {
    if (!read.avoids(Box::writtenBy(update)))
      break;
    latest = update;
  }
  ImplicitLocOpBuilder b(operand.get().getLoc(), operand.getOwner());
  if (latest != version)
    operand.set(replay(b, views, latest));
  return latest != version;
}

} // namespace

bool joinUpdates(Block &block) {
  bool changed = false;
  for (auto rewrite : {moveBeforeTransposes, joinWithInner, dropWriteBack})
    for (UpdateOp update : llvm::to_vector(block.getOps<UpdateOp>()))
      changed |= !update->use_empty() && rewrite(update);
  return changed;
}

bool settleUpdates(func::FuncOp graph) {
  Block &block = graph.front();
  if (block.getOps<UpdateOp>().empty())
    return false;
  bool changed = false;
  DenseSet<Value> inPlace = versionsOfInputs(graph);
  DenseMap<Value, UpdateOp> updates;
  for (Operation &op : block) {
    auto update = dyn_cast<UpdateOp>(op);
    if (isComputation(&op))
      for (OpOperand &operand : op.getOpOperands().drop_front(update ? 1 : 0))
        changed |= readLatestVersion(operand, updates);
    if (update && inPlace.contains(update)) {
      updates[earlierVersion(update)] = update;
    } else if (Value select = update ? asSelect(update) : Value()) {
      update.replaceAllUsesWith(select);
      changed = true;
    }
  }
  return changed;
}

} // namespace opweld
