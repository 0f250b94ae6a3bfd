// Interleave: a Map whose last axis stacks a few values, as the parts of complex numbers. A task is
// a piece of the rows, and vectors lie across them. The body is emitted once for each position
// along a row, where its conditions are constants, and shuffles interleave the results.

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/cost/Instructions.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "codegen/cpu/vectors/PartVectors.h"
#include "codegen/cpu/vectors/Shuffles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

constexpr int64_t kMaxStacked = 4;

/// Stores `parts`, each a vector across the rows, as the first `count` rows lie in memory.
void storeInterleaved(Emitter &e, unsigned number, Values parts, const Int &count) {
  const int64_t lanes = e.b.lanes;
  const int64_t stacked = std::ssize(parts);
  Pointer to = forShuffling(e.b, e.addressOfStore(number));
  for (Value &part : parts)
    part = e.b.createOrFold<arith::BitcastOp>(e.b.vectorOf(to.elementType()), part);
  bool streams =
      e.options.streams != 0 && !e.options.isInPlace[number] &&
      (e.body.stores.size() == 1 || lanes * to.elementBytes() * stacked % kCacheLine == 0);
  for (int64_t first = 0; first < stacked * lanes; first += lanes) {
    Value vector = pickLanes(e.b, parts, [&](int64_t lane) {
      return (first + lane) % stacked * lanes + (first + lane) / stacked;
    });
    if (e.mask())
      storeFirstLanes(e.b, to + first, vector, min(max(count * stacked - first, 0), lanes));
    else if (streams)
      (to + first).stream(vector, e.size(e.options.streams));
    else
      (to + first).store(vector);
  }
  e.function.hasStreamed |= streams;
}

void emitRows(Emitter &e, ArrayRef<unsigned> stores, const Int &count) {
  SmallVector<NodeId> roots = e.body.valuesOf(stores);
  e.hoist(roots);
  SmallVector<Values> parts(stores.size());
  for (int64_t position = 0; position < e.extent(e.schedule.middle).known(); ++position) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, position);
    for (auto [id, ofStore] : llvm::zip(roots, parts))
      ofStore.push_back(splat(e.b, emitEncode(e.b, e.value(id), e.body.nodes[id].type)));
  }
  e.enter(e.schedule.middle, 0);
  for (auto [number, ofStore] : llvm::zip(stores, parts))
    storeInterleaved(e, number, ofStore, count);
}

struct InterleaveScheduler final : CpuScheduler {
  constexpr InterleaveScheduler() : CpuScheduler("interleave", BodyKind::Elementwise) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    AxisList layout = body.stores.front().layout;
    auto choosesByPosition = [&](const Node &node) {
      return node.as<IndexNode>() && node.axes == setOf(layout.back());
    };
    if (layout.size() < 2 || !body.extents[layout.back()].isConstant() ||
        body.extents[layout.back()].constant() > kMaxStacked ||
        llvm::none_of(body.nodes, choosesByPosition) ||
        llvm::any_of(body.stores, [&](const Store &store) { return store.layout != layout; }))
      return llvm::createStringError("its last axis does not stack a few values");
    Axis last = layout.pop_back_val();
    return withBestInnerLoop(body, Schedule{.outer = layout, .middle = {last}});
  }

  double ungroupedInstructions(const Body &body, const Schedule &schedule) const override {
    return unrolledInstructions(body, schedule);
  }

  Size emit(Emitter &e) const override {
    SmallVector<unsigned> stores = e.body.storesOver(e.body.allAxes());
    return forPieces(e, [&](const Int &piece) {
      e.hoist(e.body.valuesOf(stores));
      Range rows = rangeOfPiece(e, piece);
      forVectors(e, rows, {}, [&] { emitRows(e, stores, rows.end - e.vectorCounter()); });
    });
  }
};

} // namespace

constexpr const CpuScheduler &kInterleave = InterleaveScheduler();

} // namespace opweld::codegen::cpu
