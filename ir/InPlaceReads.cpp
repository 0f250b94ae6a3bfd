#include "ir/InPlaceReads.h"

#include "ir/Box.h"
#include "ir/Updates.h"

using namespace mlir;

namespace opweld::gk {

bool readsWhatItReplaces(ArrayRef<Operation *> computations) {
  auto update = cast<UpdateOp>(computations.back());
  Value target = stripViews(update.getTarget());
  Box written = Box::writtenBy(update);
  // The values of which an iteration may need other elements than those at its own position.
  DenseSet<Value> moved;
  for (Operation *op : llvm::reverse(computations)) {
    bool keepsPositions =
        op == update ? !update.getIndices() : isa<MapOp>(op) && !moved.contains(op->getResult(0));
    for (Value operand : op->getOperands().drop_front(op == update ? 1 : 0)) {
      Value source = stripViews(operand);
      if (!keepsPositions || source != stripReshapes(operand))
        moved.insert(source);
      if (source != target)
        continue;
      auto [read, isExact] = Box::readBy(operand);
      if (target != earlierVersion(update) ||
          !(read.avoids(written) || (keepsPositions && isExact && read.isSameAs(written))))
        return true;
    }
  }
  return false;
}

} // namespace opweld::gk
