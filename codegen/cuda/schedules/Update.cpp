// Update: a thread for each point of the outer and the inner loop. It goes along the middle one in
// order, so of equal indices the last counts.

#include "codegen/common/Elementwise.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

void storeElement(Emitter &e, Point &point) {
  const Store &store = e.body.stores.front();
  Type element = e.body.nodes[store.value].type;
  for (const Index::Term &term : store.index.nodes)
    e.value(point, term.id);
  Value stored = emitEncode(e.b, e.value(point, store.value), element);
  e.when(store.index.guard ? e.value(point, *store.index.guard) : Condition(), [&] {
    Int offset = e.offset(point, store.index, 0);
    e.store(e.advance(e.buffer(e.slotOfStore(0)), storageType(element), offset), stored);
  });
}

struct UpdateScheduler final : GpuScheduler {
  constexpr UpdateScheduler() : GpuScheduler("update", BodyKind::Update) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return flatten(updateLoops(body), &Schedule::outer);
  }

  Occupancy occupancy(const Body &, const Schedule &, const Extents &x) const override {
    return Occupancy::ofSerial(x);
  }

  Size emit(Emitter &e) const override {
    const Schedule &loops = e.schedule;
    Size owners = e.extent(loops.inner);
    Size length = e.extent(loops.middle);
    return e.forEachThread(owners, [&](const Int &thread) {
      Point owner = e.enter(e.origin(), loops.inner, thread, owners);
      e.repeat(e.size(length), {}, [&](const Int &position, ValueRange) {
        Point point = e.enter(owner, loops.middle, position, length);
        storeElement(e, point);
        return Values();
      });
    });
  }
};

} // namespace

constexpr const GpuScheduler &kUpdate = UpdateScheduler();

} // namespace opweld::codegen::cuda
