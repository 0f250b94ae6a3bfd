// Split contraction, for few results with a long sum: a task is a block of the depth, or a node of
// blocks, for all results. The combining step adds those pieces as the rest of the same tree.

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/product/Costs.h"
#include "codegen/cpu/product/Product.h"
#include "codegen/cpu/product/TileSums.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// The partial sums, as [piece, outer, middle, inner].
struct Pieces {
  explicit Pieces(Emitter &e)
      : e(e), id(e.body.reductions().front()), depth(e.body.extentOf(e.schedule.depth)),
        length(productsPerPiece(depth)), count(ceilDiv(depth, length)) {}

  Pointer at(const Int &piece, const Int &outer, const Int &middle, const Int &inner) const {
    const Schedule &loops = e.schedule;
    Int line = (piece * e.extent(loops.outer) + outer) * e.extent(loops.middle) + middle;
    return e.partials(id, registerType(e.body.nodes[id].type)) +
           (line * e.extent(loops.inner) + inner);
  }

  Emitter &e;
  NodeId id;
  Size depth, length, count;
};

Size emitPieces(Emitter &e, const Tiling &tiling) {
  Pieces pieces(e);
  Size tasks =
      e.body.extentOf(e.schedule.outer) * pieces.count * min(e.body.extentOf(tiling.rowAxes), 1);
  e.forTasks(tasks, [&](const Int &task) {
    auto [outer, piece] = e.divide(task, e.schedule.outer, pieces.count);
    e.enter(e.schedule.outer, outer);
    auto store = [&](const Int &middle, const Int &inner) {
      e.storeLanes(pieces.at(piece, outer, middle, inner), e.value(pieces.id));
    };
    Span depth{e.schedule.depth, Range::piece(piece, e.size(pieces.length), e.size(pieces.depth)),
               kProductsPerBlock};
    Size maxDepth = pieces.length.isConstant() ? min(pieces.length, pieces.depth)
                                               : kProductsPerBlock * kChildrenPerNode;
    emitProduct(e, tiling,
                {Span::whole(e, tiling.rowAxes), Span::whole(e, tiling.columnAxes), depth, maxDepth,
                 store});
  });
  return tasks;
}

struct SplitContractionScheduler final : CpuScheduler {
  constexpr SplitContractionScheduler()
      : CpuScheduler("split_contraction", BodyKind::Contraction) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    llvm::Expected<Schedule> loops = productLoops(body);
    if (loops)
      loops->deferred = Deferred::All;
    return loops;
  }

  double nanoseconds(const Body &body, const Schedule &schedule) const override {
    // A depth of run-time length may be far longer than estimated. Where the results alone make too
    // few tasks, this costs little if it is not.
    Schedule whole = schedule;
    whole.deferred = Deferred::None;
    if (!body.extentOf(schedule.depth).isConstant() &&
        body.extentOf(body.allAxes() & ~setOf(schedule.depth)).isConstant() &&
        chooseTiling(body, whole, {}).tasks < kUsefulThreads)
      return kLaunchNanoseconds + productNanoseconds(body, whole) - 1;
    return kLaunchNanoseconds + kCombiningStepNanoseconds + productNanoseconds(body, schedule);
  }

  double ungroupedInstructions(const Body &body, const Schedule &schedule) const override {
    return instructionsOf(chooseTiling(body, schedule, {.isSplit = true}));
  }

  Size emit(Emitter &e) const override {
    return withTiling(e, {.isSplit = true},
                      [&](const Tiling &tiling) { return emitPieces(e, tiling); });
  }

  Size emitCombiningStep(Emitter &e) const override {
    const Schedule &loops = e.schedule;
    Pieces pieces(e);
    const Node &dot = e.body.nodes[pieces.id];
    SmallVector<unsigned> stores = e.body.storesOver(dot.axes);
    Runs runs = Runs::of(e.body, e.body.valuesOf(stores), stores, loops.inner);
    TileSums sums(e, dot.type, kLanes, pieces.count);
    Int count = e.size(pieces.count);
    Size lines = e.body.extentOf(loops.outer) * e.body.extentOf(loops.middle);
    e.allowUnalignedVectors();
    e.forTasks(lines, [&](const Int &line) {
      auto [outer, middle] = e.divide(line, loops.outer, e.body.extentOf(loops.middle));
      e.enter(loops.outer, outer);
      e.enter(loops.middle, middle);
      forRunVectors(e, Span::whole(e, loops.inner), runs, [&](const Int &inner) {
        sums.root().store(emitConstant(e.b, e.b.getZeroAttr(dot.type), kLanes));
        forRange(e.b, {0, count}, 1, [&](const Int &piece) {
          Pointer from = pieces.at(piece, outer, middle, inner);
          sums.add(piece, 0, Int(0),
                   loops.inner.empty() ? splat(e.b, from.load()) : e.loadLanes(from));
          sums.carry(piece, count, {0, kLanes});
        });
        e.define(pieces.id, loops.inner.empty() ? sums.root().load() : sums.root().loadVector());
        e.store(stores);
      });
    });
    return lines;
  }
};

} // namespace

constexpr const CpuScheduler &kSplitContraction = SplitContractionScheduler();

} // namespace opweld::codegen::cpu
