// Transpose: a task is a tile of [middle, inner]. Operands that are contiguous along the middle
// loop are turned into scratch memory first, and such results are turned out of it afterwards, so
// the body itself runs as in a Map.

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/Schedules.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/VectorLoop.h"
#include "compiler/ir/kernel/CpuOrder.h"

using namespace mlir;
using namespace opweld::gk;
using opweld::gk::cpu::kLanes;

namespace opweld::codegen::cpu {
namespace {

class Tile {
public:
  explicit Tile(Emitter &e);
  void emit(const Range &tileRows, const Range &tileColumns);

private:
  /// A load by its node, or a store by its number.
  struct Turned {
    unsigned id;
    bool isStore;
    Pointer tile;
    /// One square on its way in or out, which keeps masks out of the shuffles.
    Pointer square;
  };

  void addTurned(unsigned id, bool isStore, Type element);
  void turn(const Turned &access);
  void moveSquare(const Turned &access, const Int &row, const Int &column);
  void compute(const Int &row);

  Emitter &e;
  /// With one vector more than the columns, so that the rows do not share cache sets.
  int64_t stride;
  SmallVector<Turned> turned;
  SmallVector<unsigned> directStores;
  Range rows, columns;
};

int64_t side(const Size &extent, int64_t most) {
  return extent.isConstant() ? std::min(most, alignUp(extent, kLanes).constant()) : most;
}

Tile::Tile(Emitter &e)
    : e(e), stride(side(e.body.extentOf(e.schedule.inner), kTileColumns) + kLanes) {
  for (auto [id, node] : llvm::enumerate(e.body.nodes))
    if (const auto *load = node.as<LoadNode>(); load && isTurned(e.body, e.schedule, load->index))
      addTurned(id, /*isStore=*/false, node.type);
  for (auto [number, store] : llvm::enumerate(e.body.stores))
    if (isTurned(e.body, e.schedule, store.index))
      addTurned(number, /*isStore=*/true, e.body.nodes[store.value].type);
    else
      directStores.push_back(number);
}

void Tile::addTurned(unsigned id, bool isStore, Type element) {
  int64_t height = side(e.body.extentOf(e.schedule.middle), kTileRows);
  turned.push_back({id, isStore, e.scratch(height * stride, storageType(element)),
                    e.scratch(kLanes * kLanes, storageType(element))});
}

/// Between the tensor and `access.square`, whose vectors lie along the middle loop.
void Tile::moveSquare(const Turned &access, const Int &row, const Int &column) {
  bool isWhole = e.body.extentOf(e.schedule.middle).exactDiv(kLanes).has_value();
  Value mask = isWhole ? Value() : firstLanes(e.b, min(rows.end - row, kLanes));
  forRange(e.b, {0, min(columns.end - column, kLanes)}, 1, [&](const Int &k) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, row);
    e.enter(e.schedule.inner, column + k);
    Pointer held = access.square + k * kLanes;
    if (access.isStore)
      return e.addressOfStore(access.id).store(held.loadVector(), mask);
    held.store(e.addressOfLoad(access.id).loadVector(mask));
    if (e.options.isLarge) {
      e.enter(e.schedule.inner, column + k + kLanes);
      e.addressOfLoad(access.id).prefetchVector();
    }
  });
}

void Tile::turn(const Turned &access) {
  forRange(e.b, columns, kLanes, [&](const Int &column) {
    forRange(e.b, rows, kLanes, [&](const Int &row) {
      Pointer corner = access.tile + ((row - rows.begin) * stride + column - columns.begin);
      if (access.isStore)
        turnSquare(e.b, corner, stride, access.square, kLanes);
      moveSquare(access, row, column);
      if (!access.isStore)
        turnSquare(e.b, access.square, kLanes, corner, stride);
    });
  });
}

void Tile::compute(const Int &row) {
  Emitter::Scope scope(e);
  e.enter(e.schedule.middle, row);
  e.hoist(e.body.valuesOf(e.body.storesOver(e.body.allAxes())));
  forVectors(e, columns, directStores, [&] {
    Int offset = (row - rows.begin) * stride + e.vectorCounter() - columns.begin;
    for (NodeId id : loadsToPrefetch(e)) {
      Emitter::Scope ahead(e);
      e.enter(e.schedule.middle, row + kTilePrefetchRows);
      e.addressOfLoad(id).prefetchVector();
    }
    // Loads come before stores in `turned`.
    for (const Turned &access : turned) {
      NodeId id = access.isStore ? e.body.stores[access.id].value : access.id;
      Type element = e.body.nodes[id].type;
      if (access.isStore)
        (access.tile + offset).store(emitEncode(e.b, e.vector(id), element), e.mask());
      else
        e.define(id, emitDecode(e.b, (access.tile + offset).loadVector(), element));
    }
    e.store(directStores);
  });
}

void Tile::emit(const Range &tileRows, const Range &tileColumns) {
  rows = tileRows;
  columns = tileColumns;
  for (const Turned &access : turned)
    if (!access.isStore)
      turn(access);
  forRange(e.b, rows, 1, [&](const Int &row) { compute(row); });
  for (const Turned &access : turned)
    if (access.isStore)
      turn(access);
}

} // namespace

Size emitTransposeLoops(Emitter &e) {
  const Schedule &schedule = e.schedule;
  Tile tile(e);
  Size down = ceilDiv(e.body.extentOf(schedule.middle), kTileRows);
  Size across = ceilDiv(e.body.extentOf(schedule.inner), kTileColumns);
  Size tasks = e.body.extentOf(schedule.outer) * down * across;
  e.forTasks(tasks, [&](const Int &task) {
    auto [outer, band] = e.divide(task / e.size(across), schedule.outer, down);
    e.enter(schedule.outer, outer);
    tile.emit(Range::piece(band, kTileRows, e.extent(schedule.middle)),
              Range::piece(task % e.size(across), kTileColumns, e.extent(schedule.inner)));
  });
  return tasks;
}

} // namespace opweld::codegen::cpu
