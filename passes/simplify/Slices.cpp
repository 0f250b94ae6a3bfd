#include "passes/simplify/Slices.h"

#include "ir/Box.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

bool hasRunTimeBounds(SliceOp slice) {
  return !slice.getType().hasStaticShape() ||
         !llvm::all_of(slice.getOffsets().getValues(),
                       [](const Size &offset) { return offset.isConstant(); });
}

/// An earlier slice has been joined already, so the nearest one is the only one.
bool joinWithEarlier(SliceOp last) {
  SmallVector<Operation *> views{last, last.getSource().getDefiningOp()};
  while (isa_and_nonnull<ReshapeOp, TransposeOp>(views.back()))
    views.push_back(views.back()->getOperand(0).getDefiningOp());
  auto first = dyn_cast_or_null<SliceOp>(views.back());
  if (!first)
    return false;
  Box box(shapeOf(first.getSource()));
  if (!llvm::all_of(llvm::reverse(views), [&](Operation *view) { return box.apply(view); }))
    return false;
  ImplicitLocOpBuilder b(last.getLoc(), last);
  Value whole = ReshapeOp::create(b, tensorType(box.frame, elementOf(last)), first.getSource());
  last.replaceAllUsesWith(SliceOp::create(b, last.getType(), whole,
                                          b.getAttr<SizesAttr>(box.offsets), box.axes(),
                                          box.steps())
                              .getResult());
  return true;
}

} // namespace

bool joinSlices(Block &block) {
  bool changed = false;
  for (SliceOp slice : llvm::to_vector(block.getOps<SliceOp>()))
    changed |= hasRunTimeBounds(slice) && joinWithEarlier(slice);
  return changed;
}

} // namespace opweld
