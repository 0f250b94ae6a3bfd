// Transpose: a block takes a square tile of the middle and the inner loop. Operands that are
// contiguous along the middle loop are moved that way, and transposed in shared memory.

#include "codegen/cuda/GlobalMemory.h"
#include "codegen/cuda/schedules/Schedules.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// A line of the tile is 128 bytes of the narrowest operand: eight threads of one vector each.
constexpr int64_t kThreadsPerLine = 8;
constexpr int64_t kLinesPerStep = kBlockThreads / kThreadsPerLine;
constexpr int64_t kBankBytes = 4;

class Tile {
public:
  explicit Tile(Emitter &e)
      : e(e), lanes(std::max<int64_t>(4, e.lanesFor(e.schedule.inner, kMaxLanes))),
        side(kThreadsPerLine * lanes), firstLine(e.id() / kThreadsPerLine),
        column(e.id() % kThreadsPerLine * lanes) {}

  Size tilesAlong(const AxisList &axes) const { return ceilDiv(e.extent(axes), side); }

  /// The thread's points, one for each step, with lines that count through `lineAxes`.
  SmallVector<Point, 2> points(const Point &outer, const AxisList &lineAxes, const Int &lineTile,
                               const AxisList &laneAxes, const Int &laneTile) const {
    Point base =
        e.enter(outer, laneAxes, laneTile * side + column, tilesAlong(laneAxes) * side, lanes);
    SmallVector<Point, 2> all;
    for (int64_t line = 0; line < side; line += kLinesPerStep)
      all.push_back(
          e.enter(base, lineAxes, lineTile * side + firstLine + line, tilesAlong(lineAxes) * side));
    return all;
  }

  /// Takes a vector for each step, and gives those of the tile with lines and columns swapped.
  Values transpose(ValueRange vectors) const {
    Type element = getElementTypeOrSelf(vectors.front());
    // One more bank in each line puts the elements of a column in different banks.
    int64_t pitch = side + std::max<int64_t>(1, kBankBytes / byteWidth(element));
    Value tile = e.shared(side * pitch * byteWidth(element));
    Value written = e.advance(tile, element, firstLine * pitch + column);
    Value read = e.advance(tile, element, column * pitch + firstLine);
    for (int64_t step = 0; step < std::ssize(vectors); ++step)
      for (int64_t lane = 0; lane < lanes; ++lane)
        e.store(e.advance(written, element, step * kLinesPerStep * pitch + lane),
                e.lane(vectors[step], lane));
    e.barrier();
    Values transposed;
    for (int64_t step = 0; step < std::ssize(vectors); ++step) {
      Values elements;
      for (int64_t lane = 0; lane < lanes; ++lane)
        elements.push_back(
            e.load(e.advance(read, element, lane * pitch + step * kLinesPerStep), element));
      transposed.push_back(e.fromLanes(elements));
    }
    e.barrier();
    return transposed;
  }

private:
  Emitter &e;
  int64_t lanes, side;
  Int firstLine, column;
};

/// All loads are under way before the first is transposed.
void loadTile(Emitter &e, const Tile &tile, MutableArrayRef<Point> straight,
              MutableArrayRef<Point> across) {
  SmallVector<NodeId> transposed, others;
  for (auto [id, node] : llvm::enumerate(e.body.nodes))
    if (const auto *load = node.as<LoadNode>(); load && node.operands.empty())
      (isTransposed(e.body, e.schedule, load->index) ? transposed : others).push_back(id);
  e.fetch(across, transposed);
  e.fetch(straight, others);
  for (NodeId id : transposed) {
    Values vectors = tile.transpose(
        llvm::map_to_vector(across, [&](Point &point) { return point.fetched[id]; }));
    for (auto [point, vector] : llvm::zip(straight, vectors))
      point.fetched[id] = vector;
  }
}

/// The transposed results go first. Threads past the end load the last element again and hand it to
/// one that stores it, so an update in place must wait for the barrier of that transpose.
void storeTile(Emitter &e, const Tile &tile, MutableArrayRef<Point> straight,
               ArrayRef<Point> across) {
  SmallVector<unsigned> transposed, others;
  for (unsigned number : e.body.storesOver(e.body.allAxes()))
    (isTransposed(e.body, e.schedule, e.body.stores[number].index) ? transposed : others)
        .push_back(number);
  SmallVector<Values, 2> values;
  for (Point &point : straight)
    values.push_back(e.encode(point, transposed));
  for (size_t k = 0; k < transposed.size(); ++k) {
    Values vectors =
        tile.transpose(llvm::map_to_vector(values, [&](Values &step) { return step[k]; }));
    for (auto [point, vector] : llvm::zip(across, vectors))
      emitStores(e, point, transposed[k], vector);
  }
  for (Point &point : straight)
    e.storeAt(point, others);
}

struct TransposeScheduler final : GpuScheduler {
  constexpr TransposeScheduler() : GpuScheduler("transpose", BodyKind::Elementwise) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    llvm::Expected<Schedule> loops = transposeLoops(body);
    while (loops && !loops->outer.empty() &&
           body.extentOf(loops->inner).estimate() < kLongEnoughSide)
      loops->inner.insert(loops->inner.begin(), loops->outer.pop_back_val());
    return loops;
  }

  Occupancy occupancy(const Body &, const Schedule &, const Extents &x) const override {
    constexpr int64_t kSide = kThreadsPerLine * kTypicalLanes;
    return {x.outer * estimate(gk::ceilDiv(x.rows, kSide) * gk::ceilDiv(x.length, kSide)) *
            kBlockThreads};
  }

  Size emit(Emitter &e) const override {
    const AxisList &outer = e.schedule.outer;
    const AxisList &middle = e.schedule.middle;
    const AxisList &inner = e.schedule.inner;
    Tile tile(e);
    Int innerTiles = e.size(tile.tilesAlong(inner));
    Int middleTiles = e.size(tile.tilesAlong(middle));
    Int innerTile = e.block() % innerTiles;
    Int above = e.block() / innerTiles;
    Int middleTile = above % middleTiles;
    Point point = e.enter(e.origin(), outer, above / middleTiles, e.extent(outer));
    SmallVector<Point, 2> straight = tile.points(point, middle, middleTile, inner, innerTile);
    SmallVector<Point, 2> across = tile.points(point, inner, innerTile, middle, middleTile);
    loadTile(e, tile, straight, across);
    storeTile(e, tile, straight, across);
    return e.extent(outer) * tile.tilesAlong(middle) * tile.tilesAlong(inner);
  }
};

} // namespace

constexpr const GpuScheduler &kTranspose = TransposeScheduler();

} // namespace opweld::codegen::cuda
