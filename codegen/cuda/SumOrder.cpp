#include "codegen/cuda/SumOrder.h"

#include "ir/MapKind.h"
#include "ir/kernel/DimensionGroups.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

Size laneCount(const Size &length) {
  constexpr int64_t kUsualSteps = 4;
  Size count = 1;
  for (int64_t lanes = 1; lanes < kMaxLanes; lanes *= 2)
    count += exceeds(length, lanes < kWarpThreads ? lanes : kUsualSteps * lanes) * lanes;
  return count;
}

/// Short chunks keep the device busy, and long ones the partial results few: 16 to 256 rows, for
/// about 2,048 chunks.
Size rowsPerChunk(const Size &rows) {
  return min(max(floorDiv(rows, 2048 * kGranule), 2), 32) * kGranule;
}

Size chunkCount(const Body &body, const ReductionAxes &reduction) {
  Size length = body.extentOf(reduction.reduced);
  return ceilDiv(length, reduction.run.empty() ? rowsPerChunk(length) : kMaxLanes * kStepsPerChunk);
}

Size slotCount(const Size &chunks) {
  Size count = 1;
  for (int64_t slots = 1; slots < kMaxSlots; slots *= 2)
    count += exceeds(chunks, slots) * slots;
  return count;
}

void keepRunsOfOneAsRows(Block &block) {
  for (ReduceOp op : llvm::make_early_inc_range(block.getOps<ReduceOp>())) {
    DimensionGroups groups(op);
    if (!dependsOnOrder(op) || groups.sizes.empty() || !groups.isCollapsed.back() ||
        groups.sizes.back() != 1)
      continue;
    Shape shape = shapeOf(op.getSource());
    SmallVector<int64_t> order;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
      if (!llvm::is_contained(op.getAxes(), axis))
        order.push_back(axis);
    auto last = llvm::to_vector(llvm::seq<int64_t>(std::ssize(order), std::ssize(shape)));
    llvm::append_range(order, op.getAxes());
    auto permuted = [&](Value value) {
      return tensorType(applyPermutation(ArrayRef<Size>(shapeOf(value)), order), elementOf(op));
    };
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value source = TransposeOp::create(b, permuted(op.getSource()), op.getSource(), order);
    Value sum = ReduceOp::create(b, permuted(op), op.getKind(), source, last);
    op.replaceAllUsesWith(ReshapeOp::create(b, op.getType(), sum).getResult());
    op.erase();
  }
}

Partials::Partials(const Body &body, const Schedule &schedule) {
  constexpr int64_t kAlignment = 64;
  for (NodeId id : body.reductions()) {
    const ReductionAxes &axes = body.axesOfReduction(id);
    if (!schedule.isCombinedLater(axes))
      continue;
    chunks = chunkCount(body, axes);
    rowLength = axes.run.empty() ? alignUp(body.extentOf(schedule.inner), kGranule) : 1;
    offsets[id] = bytes;
    Size values = body.extentOf(schedule.outer) * chunks * rowLength;
    bytes += alignUp(values * accumulatorBytes(body.nodes[id].type), kAlignment);
  }
}

} // namespace opweld::codegen::cuda
