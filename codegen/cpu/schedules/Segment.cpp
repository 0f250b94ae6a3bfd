// Segment: a task sums the range of the source that belongs to one row of results.

#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "codegen/cpu/serial/Serial.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

Values addInOrder(const Serial &segment, const Range &range) {
  Emitter &e = segment.e;
  return forRange(e.b, range, 1, segment.emptyTotal(), [&](const Int &k, ValueRange sum) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, k);
    return Values{segment.addSource(sum[0])};
  });
}

/// Most segments are one block, and skip the tree.
Values addInBlocks(const Serial &segment, const Range &range) {
  Emitter &e = segment.e;
  Int length = range.end - range.begin;
  Values ofLong = ifPositive(e.b, length - kRowsPerBlock, segment.emptyTotal(), [&] {
    return treeOfTotals(e, segment.sum, segment.hasLanes(), treeLevels(segment.maxBlocks()) - 1)
        .sum(ceilDiv(length, kRowsPerBlock), [&](const Int &block) {
          Int first = range.begin + block * kRowsPerBlock;
          return addInOrder(segment, {first, min(first + kRowsPerBlock, range.end)});
        });
  });
  return ifPositive(e.b, kRowsPerBlock + 1 - length, ofLong,
                    [&] { return addInOrder(segment, range); });
}

struct SegmentScheduler final : CpuScheduler {
  constexpr SegmentScheduler() : CpuScheduler("segment", BodyKind::Segment) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

  Size emit(Emitter &e) const override {
    Serial segment(e);
    AxisList owners = e.schedule.outer;
    llvm::append_range(owners, segment.op.axes.results);
    return forStrips(e, kElementsPerTask, owners, [&](const Int &) {
      auto bound = [&](unsigned operand) {
        return max(Int(e.b, e.value(segment.node.operands[operand])), 0);
      };
      Range range{bound(1), min(bound(2), e.extent(e.schedule.middle))};
      Values total = segment.needsTree() ? addInBlocks(segment, range) : addInOrder(segment, range);
      segment.storeResults(total[0]);
    });
  }
};

} // namespace

constexpr const CpuScheduler &kSegment = SegmentScheduler();

} // namespace opweld::codegen::cpu
