// Transpose: a task is a tile of [middle, inner]. Operands that are contiguous along the middle
// loop are transposed into scratch memory first, and such results are transposed out of it
// afterwards, so the body itself runs as in a Map.

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "codegen/cpu/transpose/TileTranspose.h"
#include "codegen/cpu/transpose/Transposition.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// How many rows ahead the copy of a panel prefetches.
constexpr int64_t kPanelLead = 96;
/// With longer rows, a group has too few of them to read its source in long runs, which matters
/// unless that is in cache.
constexpr int64_t kLongestGroupedTileRow = 384;
constexpr int64_t kCachedElements = 1 << 20;

/// Whether each row is one vector that is only copied, so that the body would be all overhead.
bool copiesPanels(const Body &body, const Schedule &schedule) {
  const AxisList &layout = body.stores.front().layout;
  return body.nodes.size() == 1 && body.stores.size() == 1 && layout.size() > 1 &&
         body.extents[layout.back()] == kLanes &&
         llvm::is_contained(schedule.middle, layout.end()[-2]);
}

class Tile {
public:
  explicit Tile(Emitter &e);
  /// `next` is the outer counter, the row and the column at which the next tile starts.
  void emit(const Range &tileRows, const Range &tileColumns, const std::array<Int, 3> &next);

  Size height, width;

private:
  /// A load by its node, or a store by its number.
  struct Transposed {
    unsigned id;
    Pointer tile;
  };

  Int distanceToLine(const Int &row);
  void forRows(llvm::function_ref<void(const Int &row)> body);
  void computeVector(const Int &row, const TilePrefetcher &prefetcher);
  void compute(const TilePrefetcher &prefetcher);
  void computeAligned(const TilePrefetcher &prefetcher);
  void prefetchTarget(unsigned store, const Int &position);
  void transposeOut(const Transposed &store);
  void copyPanel();

  Emitter &e;
  int64_t minRows, minColumns;
  Int stride;
  SmallVector<Transposed> loads, stores;
  SmallVector<unsigned> directStores;
  /// A cache line that two tiles share could not be streamed, so each row's borders move on to
  /// where the lines of this store begin. The tile then reads `overlap` more columns.
  std::optional<unsigned> aligned;
  Int overlap;
  Range rows, columns;
};

Tile::Tile(Emitter &e)
    : height(tileHeight(e)), width(tileWidth(e, height)), e(e),
      minRows(minPieceLength(e, e.schedule.middle, height)),
      minColumns(minPieceLength(e, e.schedule.inner, width)) {
  // With room for the overlap, and an odd number of vectors so that the rows do not share cache
  // sets.
  Size padded = alignUp(width, 2 * kLongVector) + kLongVector;
  stride = e.size(padded);
  auto reserve = [&](Type element) {
    return e.scratch(max(height, kLanes) * padded + kLanes, storageType(element));
  };
  for (auto [id, node] : llvm::enumerate(e.body.nodes))
    if (const auto *load = node.as<LoadNode>();
        load && isTransposed(e.body, e.schedule, load->index))
      loads.push_back({static_cast<unsigned>(id), reserve(node.type)});
  for (auto [number, store] : llvm::enumerate(e.body.stores))
    if (isTransposed(e.body, e.schedule, store.index))
      stores.push_back({static_cast<unsigned>(number), reserve(e.body.nodes[store.value].type)});
    else
      directStores.push_back(number);
  // A transposed result could not follow borders that differ from row to row.
  if (stores.empty() && width != e.body.extentOf(e.schedule.inner))
    aligned = storeToAlign(e, directStores);
}

/// From the start of the whole row, so that all its tiles agree.
Int Tile::distanceToLine(const Int &row) {
  Emitter::Scope scope(e);
  e.b.lanes = kLongVector;
  e.enter(e.schedule.middle, row);
  e.enter(e.schedule.inner, 0);
  return e.addressOfStore(*aligned).distanceToAlignment();
}

/// A transposed result is written through the cache, in pieces of lines that must be there first.
void Tile::prefetchTarget(unsigned store, const Int &position) {
  if (!e.options.prefetches)
    return;
  SmallDivisor side(e, height);
  Emitter::Scope scope(e);
  e.enter(e.schedule.middle, rows.begin + side.remainder(position));
  e.enter(e.schedule.inner, columns.begin + side.quotient(position));
  e.addressOfStore(store).prefetchVector();
}

void Tile::transposeOut(const Transposed &store) {
  auto inTile = [&](const Int &k) { return store.tile + k * stride; };
  auto inTensor = [&](const Int &j) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, rows.begin);
    e.enter(e.schedule.inner, columns.begin + j);
    return e.addressOfStore(store.id);
  };
  emitTransposition(e, {.from = {rows.end - rows.begin, inTile, minRows},
                        .to = {columns.end - columns.begin, inTensor, minColumns},
                        .finishesLines = true});
}

void Tile::copyPanel() {
  NodeId id = loads.front().id;
  auto source = [&](const Int &column) {
    return e.addressOfLoad(id, {{e.schedule.middle, rows.begin}, {e.schedule.inner, column}});
  };
  auto target = [&](const Int &row) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, rows.begin + row);
    e.enter(e.schedule.inner, 0);
    return e.addressOfStore(0);
  };
  // The hardware follows neither so many lines of the source, nor the jumps of the target.
  auto prefetch = [&](const Int &position, int64_t count) {
    for (int64_t k = 0; k < count / kLanes; ++k) {
      Int row = position / kLanes + k;
      (source(row % kLanes) + (row + kPanelLead)).prefetch(1);
      target(row + kPanelLead).prefetch(1);
    }
  };
  emitTransposition(e, {.from = {kLanes, source, kLanes},
                        .to = {rows.end - rows.begin, target, minRows},
                        .progress = prefetch});
}

void Tile::forRows(llvm::function_ref<void(const Int &)> body) {
  forRange(e.b, rows, 1, [&](const Int &row) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, row);
    e.hoist(e.body.valuesOf(e.body.storesOver(e.body.allAxes())));
    body(row);
  });
}

void Tile::computeVector(const Int &row, const TilePrefetcher &prefetcher) {
  Int offset = (row - rows.begin) * stride - columns.begin + e.vectorCounter();
  Int position =
      (row - rows.begin) * (columns.end - columns.begin) - columns.begin + e.vectorCounter();
  for (const Pointer &ahead :
       addressesToPrefetch(e, {{e.schedule.middle, row + kTilePrefetchRows}}))
    ahead.prefetchVector();
  for (const auto &[id, tile] : loads) {
    prefetcher.whileComputing(id, position);
    e.define(id, emitDecode(e.b, (tile + offset).loadVector(), e.body.nodes[id].type));
  }
  for (const auto &[number, tile] : stores) {
    prefetchTarget(number, position);
    NodeId id = e.body.stores[number].value;
    e.storeLanes(tile + offset, emitEncode(e.b, e.vector(id), e.body.nodes[id].type));
  }
  e.store(directStores);
}

void Tile::compute(const TilePrefetcher &prefetcher) {
  forRows([&](const Int &row) {
    prefetchEnds(e, columns, directStores, {{e.schedule.middle, row + 2 * kTilePrefetchRows}});
    forVectors(e, columns, directStores, [&] { computeVector(row, prefetcher); });
  });
}

/// Only the ends of the tensor's rows are partial vectors. They have a loop of their own, which
/// most tiles skip.
void Tile::computeAligned(const TilePrefetcher &prefetcher) {
  const int64_t lanes = lanesOfMainLoop(e);
  Int length = e.extent(e.schedule.inner);
  Int hasHeads = 1 - min(columns.begin, 1);
  Int hasTails = isPositive(columns.end + overlap + 1 - length);
  // The whole vectors of a row, and where its part of the tile ends.
  auto partsOf = [&](const Int &row) {
    Int shift = min(distanceToLine(row), overlap);
    Int end = min(columns.end + shift, length);
    Int begin = min(columns.begin + shift, end);
    return std::pair(Range{begin, end - (end - begin) % lanes}, end);
  };
  auto at = [&](const Int &row, const Int &counter, std::optional<Int> count) {
    Emitter::Scope scope(e);
    e.b.lanes = count ? kLanes : lanes;
    e.enterVector(counter, count);
    computeVector(row, prefetcher);
  };
  forRows([&](const Int &row) {
    ifPositive(e.b, hasHeads + hasTails, [&] { prefetchEnds(e, {0, length}, directStores, {}); });
    forRange(e.b, partsOf(row).first, lanes,
             [&](const Int &counter) { at(row, counter, std::nullopt); });
  });
  // The heads and then the tails share one copy of the masked body.
  forRange(e.b, {1 - hasHeads, 1 + hasTails}, 1, [&](const Int &isTail) {
    forRows([&](const Int &row) {
      auto [whole, end] = partsOf(row);
      Range rest{isTail * whole.end, whole.begin + isTail * (end - whole.begin)};
      forRange(e.b, rest, kLanes,
               [&](const Int &counter) { at(row, counter, min(rest.end - counter, kLanes)); });
    });
  });
}

void Tile::emit(const Range &tileRows, const Range &tileColumns, const std::array<Int, 3> &next) {
  rows = tileRows;
  columns = tileColumns;
  if (loads.size() == 1 && stores.empty() && e.schedule.inner.size() == 1 &&
      copiesPanels(e.body, e.schedule))
    return copyPanel();
  if (aligned) {
    int64_t bytes = byteWidth(e.body.nodes[e.body.stores[*aligned].value].type);
    overlap = min(distanceToLine(rows.begin) + distanceToLine(rows.begin + 1), 1) *
              std::min(kCacheLine / bytes, kLongVector);
  }
  auto [outer, row, column] = next;
  TilePrefetcher prefetcher(e, height, width, outer, row, column + min(column, overlap));
  Range read{columns.begin, min(columns.end + overlap, e.extent(e.schedule.inner))};
  TileView view{rows, aligned ? read : columns, minRows, minColumns};
  for (const auto &[id, tile] : loads)
    transposeLoad(e, id, view, prefetcher, tile, stride);
  if (aligned)
    computeAligned(prefetcher);
  else
    compute(prefetcher);
  for (const Transposed &store : stores)
    transposeOut(store);
}

struct TransposeScheduler final : CpuScheduler {
  constexpr TransposeScheduler() : CpuScheduler("transpose", BodyKind::Elementwise) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    llvm::Expected<Schedule> loops = transposeLoops(body);
    if (!loops || !copiesPanels(body, *loops))
      return withBestInnerLoop(body, std::move(loops));
    loops->inner = {loops->outer.pop_back_val()};
    return loops;
  }

  std::optional<RowGroups> groups(const Body &body, const Schedule &schedule) const override {
    std::optional<RowGroups> rows = RowGroups::upTo(kLongestGroupedRow, body, schedule);
    if (rows)
      rows->applies *= 1 - min(exceeds(body.extentOf(schedule.inner), kLongestGroupedTileRow),
                               exceeds(product(body.extents), kCachedElements));
    return rows;
  }

  Size emit(Emitter &e) const override {
    const Schedule &schedule = e.schedule;
    e.limitLanes(kLongVector);
    Tile tile(e);
    Size down = ceilDiv(e.body.extentOf(schedule.middle), tile.height);
    Size across = ceilDiv(e.body.extentOf(schedule.inner), tile.width);
    Size tasks = e.body.extentOf(schedule.outer) * down * across;
    auto placeOf = [&](const Int &task) {
      auto [outer, band] = e.divide(task / e.size(across), schedule.outer, down);
      return std::tuple(outer, band, task % e.size(across));
    };
    e.forTasks(tasks, [&](const Int &task) {
      auto [outer, band, piece] = placeOf(task);
      auto [nextOuter, nextBand, nextPiece] = placeOf(task + 1);
      Int height = e.size(tile.height);
      Int width = e.size(tile.width);
      e.enter(schedule.outer, outer);
      tile.emit(Range::piece(band, height, e.extent(schedule.middle)),
                Range::piece(piece, width, e.extent(schedule.inner)),
                {nextOuter, nextBand * height, nextPiece * width});
    });
    return tasks;
  }
};

} // namespace

constexpr const CpuScheduler &kTranspose = TransposeScheduler();

} // namespace opweld::codegen::cpu
