// Segment: a thread sums the range of the source that belongs to one result.

#include "codegen/cuda/Serial.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct SegmentScheduler final : GpuScheduler {
  constexpr SegmentScheduler() : GpuScheduler("segment", BodyKind::Segment) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

  Occupancy occupancy(const Body &, const Schedule &, const Extents &x) const override {
    return Occupancy::ofSerial(x);
  }

  Size emit(Emitter &e) const override {
    Serial segment(e);
    return e.forEachPoint(segment.op.axes.ofResult(), [&](Point &owner) {
      Range range{segment.clamped(owner, 1, 0, segment.length),
                  segment.clamped(owner, 2, 0, segment.length)};
      Values total =
          forRange(e.b, range, 1, segment.emptyTotal(), [&](const Int &k, ValueRange sum) {
            Point point = segment.along(owner, k);
            return Values{segment.addSource(point, sum[0])};
          });
      segment.storeResults(owner, total[0]);
    });
  }
};

} // namespace

constexpr const GpuScheduler &kSegment = SegmentScheduler();

} // namespace opweld::codegen::cuda
