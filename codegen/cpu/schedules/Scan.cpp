// Scan: a task walks down a strip of columns with their running totals.

#include "codegen/cpu/Serial.h"
#include "codegen/cpu/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

struct ScanScheduler final : CpuScheduler {
  constexpr ScanScheduler() : CpuScheduler("scan", BodyKind::Scan) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

  Size emit(Emitter &e) const override {
    e.goesDownStrips = true;
    Serial scan(e);
    return forStrips(e, kStripColumns, e.schedule.outer, [&](const Int &) {
      Int length = e.extent(e.schedule.middle);
      forRange(e.b, {0, length}, 1, scan.emptyTotal(), [&](const Int &step, ValueRange before) {
        Emitter::Scope scope(e);
        e.enter(e.schedule.middle, scan.op.isReversed ? length - 1 - step : step);
        Value after = scan.addSource(before[0]);
        scan.storeResults(scan.op.isExclusive ? before[0] : after);
        return Values{after};
      });
    });
  }
};

} // namespace

constexpr const CpuScheduler &kScan = ScanScheduler();

} // namespace opweld::codegen::cpu
