// Update: a task is a piece of the inner loop at one point of the outer one. It goes along the
// middle loop in order, so of equal indices the last counts.

#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// With more arithmetic than this, vectors pay even if each lane is stored by itself.
constexpr unsigned kMaxScalarInstructions = 8;

/// Whether each element goes to a cache line of its own, as down a column. The lanes of a vector
/// may then share one set of the cache, and evict each other between the load and the store.
bool goesElementByElement(const Emitter &e) {
  const Store &store = e.body.stores.front();
  unsigned instructions = 0;
  for (const Node &node : e.body.nodes)
    instructions += node.as<MapNode>() && node.axes ? instructionsOf(e.body, node) : 0;
  if (e.schedule.inner.empty() || instructions > kMaxScalarInstructions)
    return false;
  Size stride = store.index.strideOf(e.schedule.inner.back());
  return std::abs(stride.estimate()) * byteWidth(e.body.nodes[store.value].type) >= kCacheLine;
}

void storePiece(Emitter &e, const Int &piece) {
  const Store &store = e.body.stores.front();
  auto storeAll = [&] {
    Emitter::Scope scope(e);
    e.hoist(store.value);
    Range range = rangeOfPiece(e, piece);
    if (!goesElementByElement(e))
      return forVectors(e, range, ArrayRef<unsigned>(), [&] { e.store(0U); });
    forRange(e.b, range, 1, [&](const Int &counter) {
      Emitter::Scope element(e);
      e.enter(e.schedule.inner, counter);
      e.store(0U);
    });
  };
  if (!store.index.guard)
    return storeAll();
  Value isInside = arith::ExtUIOp::create(e.b, e.b.getI64Type(), e.value(*store.index.guard));
  ifPositive(e.b, Int(e.b, isInside), storeAll);
}

struct UpdateScheduler final : CpuScheduler {
  constexpr UpdateScheduler() : CpuScheduler("update", BodyKind::Update) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return updateLoops(body); }

  Size emit(Emitter &e) const override {
    const Schedule &schedule = e.schedule;
    return forPieces(e, [&](const Int &piece) {
      forRange(e.b, {0, e.extent(schedule.middle)}, 1, [&](const Int &position) {
        Emitter::Scope scope(e);
        if (!schedule.middle.empty())
          e.enter(schedule.middle, position);
        storePiece(e, piece);
      });
    });
  }
};

} // namespace

constexpr const CpuScheduler &kUpdate = UpdateScheduler();

} // namespace opweld::codegen::cpu
