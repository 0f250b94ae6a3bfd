#include "codegen/cpu/reduce/Slabs.h"

#include "codegen/common/Elementwise.h"
#include "codegen/common/OpCost.h"
#include "codegen/cpu/cost/Instructions.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/reduce/RowBlocks.h"
#include "codegen/cpu/reduce/SweepPlan.h"
#include "codegen/cpu/transpose/TileTranspose.h"
#include "codegen/cpu/transpose/Transposition.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// With more elements, a vector of slabs does not stay in the second cache.
constexpr int64_t kLargestSlab = 4096;
/// Longer rows fill enough of a strip's lanes.
constexpr int64_t kLongestRow = 2 * kLanes - 1;
constexpr int64_t kMinSlabs = kLanes / 2;
/// Half of what the next task reads is prefetched while transposing, and half during the sweeps.
constexpr Share kFirstHalf{0, 128};

/// The part of a slab that an access over `axes` touches, if that is one run in memory.
AxisList runInSlab(const Body &body, const AxisList &rows, const AxisList &columns,
                   const Index &index, AxisSet axes) {
  AxisList run;
  for (const AxisList *loop : {&rows, &columns})
    if (axes & setOf(*loop))
      llvm::append_range(run, *loop);
  SmallVector<Digit, 2> digits = digitsOf(body, index, run);
  bool isRun = digits.size() == 1 && digits.front().stride == 1 && index.nodes.empty();
  return isRun && !index.guard && (axes & ~setOf(run)) ? run : AxisList();
}

/// In the emitter's schedule, `inner` counts the slabs, and `outer` the columns of one.
class SlabLoops {
public:
  explicit SlabLoops(Emitter &e);
  Size emitTasks();

private:
  /// A load by its node, or a store by its number. Line k has element k of the run of each slab.
  struct Tile {
    unsigned id;
    AxisList run;
    Pointer memory;
  };

  Pointer inTensor(const Tile &tile, bool isStore, const Int &slab);
  bool hasRows(const Tile &tile) const { return setOf(tile.run) & setOf(loops.middle); }
  bool isPrefetched(const Tile &tile) const {
    return e.options.streams != 0 && (setOf(tile.run) | setOf(loops.inner)) == e.body.allAxes();
  }
  Pointer inTile(const Tile &tile, const Int &row, const Int &column);
  void transpose(const Tile &tile, bool isStore);
  void defineLoads(bool ofRows, const Int &row, const Int &column);
  void store(ArrayRef<unsigned> numbers, const Int &row, const Int &column);
  void emitColumn(const Int &column);

  Emitter &e;
  const Schedule &loops;
  /// The elements of a slab, and the slabs of a task.
  Size area, perTask;
  SweepPlan plan;
  SmallVector<Tile> loads, stores;
  Range slabs;
  /// What the next task reads, and what this one writes at its end.
  SmallVector<Pointer> sources, targets;
};

/// Scratch memory is reserved even where a run-time size turns out not to suit.
Size bounded(const Emitter &e, AxisSet axes) { return min(e.body.extentOf(axes), kLargestSlab); }

SlabLoops::SlabLoops(Emitter &e)
    : e(e), loops(e.schedule), area(bounded(e, setOf(loops.middle) | setOf(loops.outer))),
      perTask(max(floorDiv(kElementsPerGroup / kLanes, area), 1) * kLanes),
      plan(
          e, [&](const Node &node) { return (node.axes & setOf(loops.middle)) != 0; },
          bounded(e, setOf(loops.middle)) * kLanes, /*storesApart=*/false) {
  auto add = [&](SmallVector<Tile> &tiles, size_t id, const Index &index, AxisSet axes, Type type) {
    AxisList run = runInSlab(e.body, loops.middle, loops.outer, index, axes);
    if (!run.empty())
      tiles.push_back(
          {static_cast<unsigned>(id), run,
           e.scratch(max(bounded(e, setOf(run)), kLanes) * perTask, storageType(type))});
  };
  for (auto [id, node] : llvm::enumerate(e.body.nodes))
    if (const auto *load = node.as<LoadNode>())
      add(loads, id, load->index, node.axes, node.type);
  for (auto [number, store] : llvm::enumerate(e.body.stores))
    add(stores, number, store.index, setOf(store.layout), e.body.nodes[store.value].type);
}

Pointer SlabLoops::inTensor(const Tile &tile, bool isStore, const Int &slab) {
  Emitter::Scope scope(e);
  e.enter(loops.inner, slab);
  return isStore ? e.addressOfStore(tile.id) : e.addressOfLoad(tile.id);
}

Pointer SlabLoops::inTile(const Tile &tile, const Int &row, const Int &column) {
  Int line = hasRows(tile) ? row : 0;
  if (setOf(tile.run) & setOf(loops.outer))
    line = line * e.extent(loops.outer) + column;
  return tile.memory + (e.vectorCounter() - slabs.begin) + line * e.size(perTask);
}

void SlabLoops::transpose(const Tile &tile, bool isStore) {
  const Index &index =
      isStore ? e.body.stores[tile.id].index : e.body.nodes[tile.id].as<LoadNode>()->index;
  SmallVector<Digit, 2> digits = digitsOf(e.body, index, loops.inner);
  auto runAt = [&](const Int &k) { return inTensor(tile, isStore, slabs.begin + k); };
  auto lineAt = [&](const Int &k) { return tile.memory + k * e.size(perTask); };
  Int length = e.extent(tile.run);
  Lines runs{slabs.end - slabs.begin, runAt, minPieceLength(e, loops.inner, perTask),
             digits.size() == 1 ? e.size(digits.front().stride) : 0};
  Lines lines{length, lineAt, length.known().value_or(0), e.size(perTask)};
  auto prefetch = [&](const Int &position, int64_t count) {
    if (isPrefetched(tile))
      kFirstHalf.prefetch(runAt(e.size(perTask)), 0, position, count);
  };
  if (isStore)
    emitTransposition(e, {.from = lines, .to = runs, .finishesLines = true});
  else
    emitTransposition(e, {.from = runs,
                          .to = lines,
                          .mayOverrun = true,
                          .hasSpareLines = true,
                          .progress = prefetch});
}

void SlabLoops::defineLoads(bool ofRows, const Int &row, const Int &column) {
  for (const Tile &tile : loads)
    if (hasRows(tile) == ofRows)
      e.define(tile.id,
               emitDecode(e.b, inTile(tile, row, column).loadVector(), e.body.nodes[tile.id].type));
}

void SlabLoops::store(ArrayRef<unsigned> numbers, const Int &row, const Int &column) {
  SmallVector<unsigned> direct(numbers);
  for (const Tile &tile : stores)
    if (llvm::is_contained(numbers, tile.id)) {
      NodeId id = e.body.stores[tile.id].value;
      inTile(tile, row, column).store(emitEncode(e.b, e.vector(id), e.body.nodes[id].type));
      llvm::erase(direct, tile.id);
    }
  e.store(direct);
}

void SlabLoops::emitColumn(const Int &column) {
  Emitter::Scope scope(e);
  e.enter(loops.outer, column);
  defineLoads(/*ofRows=*/false, 0, column);
  Int before =
      (e.vectorCounter() - slabs.begin) * e.size(area) + column * e.extent(loops.middle) * kLanes;
  for (const Sweep &sweep : plan.sweeps)
    descendInBlocks(e, sweep, [&](const Int &row, ValueRange partials) {
      Share share = plan.shareOf(sweep, 0, sweep.cost);
      Int elements = e.size(area * perTask);
      share.prefetch(targets, elements, before + row * kLanes, kLanes);
      Share{kFirstHalf.size + share.first / 2, share.size / 2}.prefetch(
          sources, elements, before + row * kLanes, kLanes);
      defineLoads(/*ofRows=*/true, row, column);
      plan.exchangeKept(sweep, row * kLanes);
      Values next = sweep.reductions.accumulate(partials);
      store(sweep.stores, row, column);
      return next;
    });
  store(e.body.storesOver(e.body.allAxes() & ~setOf(loops.middle)), 0, column);
}

Size SlabLoops::emitTasks() {
  Size tasks = ceilDiv(e.body.extentOf(loops.inner), perTask);
  e.forTasks(tasks, [&](const Int &task) {
    slabs = Range::piece(task, e.size(perTask), e.extent(loops.inner));
    for (const Tile &tile : loads)
      if (isPrefetched(tile))
        sources.push_back(inTensor(tile, /*isStore=*/false, slabs.end));
    for (const Tile &tile : stores)
      if (isPrefetched(tile))
        targets.push_back(inTensor(tile, /*isStore=*/true, slabs.begin));
    for (const Tile &tile : loads)
      transpose(tile, /*isStore=*/false);
    forMaskedVectors(e, slabs, [&] {
      forRange(e.b, {0, e.extent(loops.outer)}, 1, [&](const Int &column) { emitColumn(column); });
    });
    for (const Tile &tile : stores)
      transpose(tile, /*isStore=*/true);
  });
  return tasks;
}

} // namespace

Size suitsSlabs(const Body &body, const Schedule &schedule) {
  bool areRuns = !schedule.outer.empty();
  forEachAccess(body, setOf(schedule.middle), [&](const Index &index, Type) {
    AxisSet axes = 0;
    for (const Index::Term &term : index.axes)
      axes |= setOf(term.id);
    if (axes & setOf(schedule.outer))
      areRuns &= !runInSlab(body, schedule.middle, schedule.inner, index, axes).empty();
  });
  Size length = body.extentOf(schedule.inner);
  if (!areRuns || length.exactDiv(kLanes))
    return 0;
  Size hasRest = min(alignUp(length, kLanes) - length, 1);
  Size isLarge = exceeds(length * body.extentOf(schedule.middle), kLargestSlab);
  return min(min(hasRest, 1 - max(exceeds(length, kLongestRow), isLarge)),
             exceeds(body.extentOf(schedule.outer), kMinSlabs - 1));
}

double slabInstructions(const Body &body, const Schedule &schedule) {
  constexpr double kStep = 4, kColumnStart = 12;
  auto vectors = [&](AxisSet axes) { return estimate(body.extentOf(axes)) / kLanes; };
  double count = sweepCount(body, schedule) *
                 (kStep * vectors(body.allAxes()) +
                  kColumnStart * vectors(body.allAxes() & ~setOf(schedule.middle)));
  for (const Node &node : body.nodes)
    count += vectors(node.axes) *
             (node.as<LoadNode>() ? kTransposedVector : arithmeticCost(body, node, kLanes));
  for (const Store &store : body.stores)
    count += vectors(setOf(store.layout)) * kTransposedVector;
  return count;
}

Size emitSlabs(Emitter &e) {
  const Schedule &loops = e.schedule;
  Stage stage{.body = e.body, .schedule = {loops.inner, loops.middle, loops.outer}};
  Emitter across(e.function, stage, e.options);
  return SlabLoops(across).emitTasks();
}

} // namespace opweld::codegen::cpu
