// Scan: a thread walks along one column with its running total.

#include "codegen/cuda/Serial.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct ScanScheduler final : GpuScheduler {
  constexpr ScanScheduler() : GpuScheduler("scan", BodyKind::Scan) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

  Occupancy occupancy(const Body &, const Schedule &, const Extents &x) const override {
    return Occupancy::ofSerial(x);
  }

  Size emit(Emitter &e) const override {
    Serial scan(e);
    return e.forEachPoint(scan.owners(), [&](Point &owner) {
      Int length = e.size(scan.length);
      e.repeat(length, scan.emptyTotal(), [&](const Int &step, ValueRange before) {
        Point point = scan.along(owner, scan.op.isReversed ? length - 1 - step : step);
        Value after = scan.addSource(point, before[0]);
        scan.storeResults(point, scan.op.isExclusive ? before[0] : after);
        return Values{after};
      });
    });
  }
};

} // namespace

constexpr const GpuScheduler &kScan = ScanScheduler();

} // namespace opweld::codegen::cuda
