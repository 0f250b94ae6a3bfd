// Scatter: a thread owns some rows of one column of the results. Each owner reads all of the
// column's indices, so the rows are cut into only as many parts as fill the device.

#include "codegen/common/Elementwise.h"
#include "codegen/cuda/Serial.h"
#include "codegen/cuda/Tuning.h"
#include "codegen/cuda/schedules/Schedules.h"
#include "ir/MapKind.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// Makes the results in `owned` at `owner`, a point of the outer and the inner loop.
void scatterInto(const Serial &scatter, const Point &owner, const Range &owned) {
  Emitter &e = scatter.e;
  const AxisList &results = scatter.op.axes.results;
  Type element = scatter.node.type;
  auto addressAt = [&](const Int &row) {
    Point point = e.enter(owner, results, row, e.extent(results));
    Int offset = e.offset(point, e.body.stores.front().index, 0);
    return e.advance(e.buffer(e.slotOfStore(0)), storageType(element), offset);
  };
  Value identity =
      emitEncode(e.b, emitConstant(e.b, identityOf(scatter.op.kind, element)), element);
  forRange(e.b, owned, 1, [&](const Int &row) { e.store(addressAt(row), identity); });
  e.repeat(e.size(scatter.length), {}, [&](const Int &position, ValueRange) {
    Point point = scatter.along(owner, position);
    Int row = scatter.clamped(point, 1, -1, e.extent(results));
    Condition isAfterBegin = e.isBelow(owned.begin - 1, row);
    e.when(e.both(isAfterBegin, e.isBelow(row, owned.end)), [&] {
      Value address = addressAt(row);
      Value old = emitDecode(e.b, e.load(address, storageType(element)), element);
      Value source = e.value(point, scatter.node.operands[0]);
      Value next = emitMap(e.b, combinerOf(scatter.op.kind), {old, source}, element, element);
      e.store(address, emitEncode(e.b, next, element));
    });
    return Values();
  });
}

struct ScatterScheduler final : GpuScheduler {
  constexpr ScatterScheduler() : GpuScheduler("scatter", BodyKind::Scatter) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

  Occupancy occupancy(const Body &, const Schedule &, const Extents &x) const override {
    return Occupancy::ofSerial(x);
  }

  Size emit(Emitter &e) const override {
    Serial scatter(e);
    AxisList owners = scatter.owners();
    Size columns = e.extent(owners);
    Size rows = e.extent(scatter.op.axes.results);
    Size rowsPerPart = max(ceilDiv(rows, max(floorDiv(kScatterThreads, columns), 1)), 1);
    return e.forEachThread(columns * ceilDiv(rows, rowsPerPart), [&](const Int &thread) {
      Point owner = e.enter(e.origin(), owners, thread % e.size(columns), columns);
      Int begin = thread / e.size(columns);
      begin = begin * e.size(rowsPerPart);
      scatterInto(scatter, owner, {begin, min(begin + e.size(rowsPerPart), e.size(rows))});
    });
  }
};

} // namespace

constexpr const GpuScheduler &kScatter = ScatterScheduler();

} // namespace opweld::codegen::cuda
