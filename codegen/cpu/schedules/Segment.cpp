// Segment: a task sums the range of the source that belongs to one row of results.

#include "codegen/cpu/Serial.h"
#include "codegen/cpu/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

struct SegmentScheduler final : CpuScheduler {
  constexpr SegmentScheduler() : CpuScheduler("segment", BodyKind::Segment) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

  Size emit(Emitter &e) const override {
    Serial segment(e);
    AxisList owners = e.schedule.outer;
    llvm::append_range(owners, segment.op.axes.results);
    return forStrips(e, kElementsPerTask, owners, [&](const Int &) {
      Range range{max(Int(e.b, e.value(segment.node.operands[1])), 0),
                  min(Int(e.b, e.value(segment.node.operands[2])), e.extent(e.schedule.middle))};
      Values total =
          forRange(e.b, range, 1, segment.emptyTotal(), [&](const Int &k, ValueRange sum) {
            Emitter::Scope scope(e);
            e.enter(e.schedule.middle, k);
            return Values{segment.addSource(sum[0])};
          });
      segment.storeResults(total[0]);
    });
  }
};

} // namespace

constexpr const CpuScheduler &kSegment = SegmentScheduler();

} // namespace opweld::codegen::cpu
