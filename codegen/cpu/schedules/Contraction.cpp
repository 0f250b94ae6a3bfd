// Contraction: a task is a tile of [middle, inner] results. For each block of the depth it packs
// both operands into scratch memory, by running the nodes that make them, and multiplies them in
// register tiles. The elementwise consumers then run on the finished tile while it is in cache.

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/Instructions.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/TileTranspose.h"
#include "codegen/cpu/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Rows × vectors of sums that leave enough registers for the operands.
struct RegisterTile {
  int64_t rows, vectors;

  RegisterTile(const Emitter &e, Type element) {
    int64_t registersPerVector =
        kLanes * std::max<int64_t>(4, byteWidth(element)) / e.b.set->registerBytes;
    int64_t sums = e.b.set->registers * 3 / 4 / registersPerVector;
    int64_t needed = ceilDiv(e.body.extentOf(e.schedule.inner), kLanes).estimate();
    vectors = std::clamp<int64_t>(sums / 6, 1, llvm::PowerOf2Ceil(std::max<int64_t>(1, needed)));
    rows = std::min<int64_t>(sums / vectors, 12);
    if (Size all = e.body.extentOf(e.schedule.middle); all.isConstant() && all.constant() <= 4)
      rows = std::min(rows, all.constant());
  }
  int64_t columns() const { return vectors * kLanes; }
};

/// A loop, and the part of it that the task works on.
struct Side {
  AxisList axes;
  Range range;
};

class Contraction {
public:
  explicit Contraction(Emitter &e);
  void emitTile(const Range &rowRange, const Range &columnRange);

private:
  /// Where the element at a row and a lane, counted from the start of their ranges, is packed.
  using Destination = llvm::function_ref<Pointer(const Int &, const Int &)>;

  bool gathersAlong(NodeId operand, const AxisList &axes) const;
  void pack(NodeId operand, const Side &rows, const Side &lanes, int64_t rowStride, Destination to);
  void packTransposed(NodeId operand, const Side &rows, const Side &lanes, int64_t rowStride,
                      Destination to);
  void forLanes(const Side &lanes, llvm::function_ref<void(Int)> body);
  void multiply(const Pointer &left, const Pointer &right, const Pointer &results,
                const Int &depth);
  Value multiplyAdd(Value x, Value y, Value sum);
  Value zeros() { return emitConstant(e.b, e.b.getZeroAttr(element), kLanes); }

  /// One vector more than needed, so that rows do not share cache sets.
  static constexpr int64_t kLeftStride = kProductsPerBlock + kLanes;
  static constexpr int64_t kResultStride = kContractionColumns + kLanes;

  Emitter &e;
  NodeId id;
  Type element;
  /// The operand whose elements are splatted, and the one that is loaded as vectors.
  NodeId leftOperand, rightOperand;
  RegisterTile tile;
  /// [row, depth]; [panel of columns, depth, column]; [row, column]; and a square being transposed.
  Pointer packedLeft, packedRight, sums, square;
};

Contraction::Contraction(Emitter &e)
    : e(e), id(e.body.reductions().front()), element(e.body.nodes[id].type),
      leftOperand(e.body.nodes[id].operands[0]), rightOperand(e.body.nodes[id].operands[1]),
      tile(e, element),
      packedLeft(e.scratch(kContractionRows * kLeftStride, registerType(element))),
      packedRight(e.scratch(kProductsPerBlock * kContractionColumns, registerType(element))),
      sums(e.scratch(kContractionRows * kResultStride, registerType(element))),
      square(e.scratch(kLanes * kLanes, registerType(element))) {
  if ((e.body.nodes[leftOperand].axes & setOf(e.schedule.inner)) ||
      (e.body.nodes[rightOperand].axes & setOf(e.schedule.middle)))
    std::swap(leftOperand, rightOperand);
}

bool Contraction::gathersAlong(NodeId operand, const AxisList &axes) const {
  llvm::SmallSetVector<NodeId, 16> needed;
  needed.insert(operand);
  for (size_t next = 0; next < needed.size(); ++next) { // NOLINT(modernize-loop-convert): it grows.
    const Node &node = e.body.nodes[needed[next]];
    const auto *load = node.as<LoadNode>();
    if (load && classify(e.body, load->index, axes, kLanes).pattern == Access::Pattern::Scattered)
      return true;
    needed.insert_range(node.operands);
  }
  return false;
}

/// `body` gets the counter of lane 0 within the range. A loop without axes is one scalar.
void Contraction::forLanes(const Side &lanes, llvm::function_ref<void(Int)> body) {
  if (lanes.axes.empty())
    return body(0);
  Emitter::Scope scope(e);
  e.setLaneAxes(lanes.axes);
  forVectors(e, lanes.range, ValueRange(), [&](ValueRange) {
    body(e.vectorCounter() - lanes.range.begin);
    return Values();
  });
}

void Contraction::packTransposed(NodeId operand, const Side &rows, const Side &lanes,
                                 int64_t rowStride, Destination to) {
  forRange(e.b, lanes.range, kLanes, [&](const Int &lane) {
    forRange(e.b, rows.range, kLanes, [&](const Int &row) {
      bool isWhole = e.body.extentOf(rows.axes).exactDiv(kLanes).has_value();
      forRange(e.b, {0, min(lanes.range.end - lane, kLanes)}, 1, [&](const Int &k) {
        Emitter::Scope scope(e);
        e.enter(lanes.axes, lane + k);
        e.setLaneAxes(rows.axes);
        e.enterVector(row,
                      isWhole ? std::nullopt : std::optional(min(rows.range.end - row, kLanes)));
        (square + k * kLanes).store(e.vector(operand));
      });
      transposeSquare(e, square, kLanes, to(row - rows.range.begin, lane - lanes.range.begin),
                      rowStride);
    });
  });
}

void Contraction::pack(NodeId operand, const Side &rows, const Side &lanes, int64_t rowStride,
                       Destination to) {
  if (gathersAlong(operand, lanes.axes) && !gathersAlong(operand, rows.axes) &&
      e.body.extentOf(rows.axes).estimate() >= kLanes / 2)
    return packTransposed(operand, rows, lanes, rowStride, to);
  forRange(e.b, rows.range, 1, [&](const Int &row) {
    Emitter::Scope scope(e);
    e.enter(rows.axes, row);
    e.hoist(operand);
    forLanes(lanes,
             [&](const Int &lane) { to(row - rows.range.begin, lane).store(e.vector(operand)); });
  });
}

Value Contraction::multiplyAdd(Value x, Value y, Value sum) {
  if (isa<FloatType>(element))
    return emitMap(e.b, MapKind::Fma, {x, y, sum}, element, element);
  return emitMap(e.b, MapKind::Add, {emitMap(e.b, MapKind::Mul, {x, y}, element, element), sum},
                 element, element);
}

/// A register tile past the edge computes on stale scratch memory, and nothing reads its sums.
void Contraction::multiply(const Pointer &left, const Pointer &right, const Pointer &results,
                           const Int &depth) {
  Values block(tile.rows * tile.vectors, zeros());
  block = forRange(e.b, {0, depth}, 1, block, [&](const Int &k, ValueRange before) {
    Values vectors;
    for (int64_t v = 0; v < tile.vectors; ++v)
      vectors.push_back((right + k * tile.columns() + v * kLanes).loadVector());
    Values after;
    for (int64_t row = 0; row < tile.rows; ++row) {
      Value splatted = splat(e.b, (left + k + row * kLeftStride).load());
      for (Value vector : vectors)
        after.push_back(multiplyAdd(splatted, vector, before[after.size()]));
    }
    return after;
  });
  for (int64_t k = 0; k < std::ssize(block); ++k) {
    Pointer place = results + (k / tile.vectors * kResultStride + k % tile.vectors * kLanes);
    place.store(emitMap(e.b, MapKind::Add, {place.loadVector(), block[k]}, element, element));
  }
}

void Contraction::emitTile(const Range &rowRange, const Range &columnRange) {
  Side rows{e.schedule.middle, rowRange};
  Side columns{e.schedule.inner, columnRange};
  Range allRows{0, rowRange.end - rowRange.begin};
  Range allColumns{0, columnRange.end - columnRange.begin};
  forRange(e.b, allRows, 1, [&](const Int &row) {
    forRange(e.b, allColumns, kLanes,
             [&](const Int &column) { (sums + row * kResultStride + column).store(zeros()); });
  });

  Int depth = e.extent(e.schedule.depth);
  forRange(e.b, {0, ceilDiv(depth, kProductsPerBlock)}, 1, [&](const Int &number) {
    Side block{e.schedule.depth, Range::piece(number, kProductsPerBlock, depth)};
    auto panelAt = [&](const Int &k, const Int &column) {
      Int panel = column / tile.columns();
      return packedRight +
             ((panel * kProductsPerBlock + k) * tile.columns() + column % tile.columns());
    };
    pack(leftOperand, rows, block, kLeftStride,
         [&](const Int &row, const Int &k) { return packedLeft + (row * kLeftStride + k); });
    pack(rightOperand, block, columns, tile.columns(), panelAt);
    forRange(e.b, allColumns, tile.columns(), [&](const Int &column) {
      forRange(e.b, allRows, tile.rows, [&](const Int &row) {
        multiply(packedLeft + row * kLeftStride, panelAt(0, column),
                 sums + (row * kResultStride + column), block.range.end - block.range.begin);
      });
    });
  });

  SmallVector<unsigned> stores = e.body.storesOver(e.body.nodes[id].axes);
  forRange(e.b, rowRange, 1, [&](const Int &row) {
    Emitter::Scope scope(e);
    e.enter(rows.axes, row);
    forLanes(columns, [&](const Int &column) {
      Pointer place = sums + ((row - rowRange.begin) * kResultStride + column);
      e.define(id, columns.axes.empty() ? place.load() : place.loadVector());
      e.store(stores);
    });
  });
}

struct ContractionScheduler final : CpuScheduler {
  constexpr ContractionScheduler() : CpuScheduler("contraction", BodyKind::Contraction) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return contractionLoops(body);
  }

  /// What feeds the products is computed again for each tile of the other operand.
  double ungroupedInstructions(const Body &body, const Schedule &schedule) const override {
    constexpr double kMultiplyAdd = 1.5;
    constexpr double kTileSide = 200;
    auto count = [&](AxisSet axes) { return estimate(body.extentOf(axes)); };
    double elements = count(body.allAxes()) * kMultiplyAdd;
    for (const Node &node : body.nodes) {
      double cost = node.as<LoadNode>() ? kTransposedVector : arithmeticCost(body, node, kLanes);
      if (!(node.axes & setOf(schedule.depth))) {
        elements += cost * count(node.axes);
        continue;
      }
      AxisSet other = setOf(node.axes & setOf(schedule.inner) ? schedule.middle : schedule.inner);
      elements += cost * count(body.allAxes() & ~other) * std::ceil(count(other) / kTileSide);
    }
    return elements / kLanes;
  }

  Size emit(Emitter &e) const override {
    const Schedule &schedule = e.schedule;
    e.limitLanes(kLanes);
    Contraction contraction(e);
    Size down = ceilDiv(e.body.extentOf(schedule.middle), kContractionRows);
    Size across = ceilDiv(e.body.extentOf(schedule.inner), kContractionColumns);
    Size tasks = e.body.extentOf(schedule.outer) * across * down;
    e.forTasks(tasks, [&](const Int &task) {
      auto [outer, band] = e.divide(task / e.size(down), schedule.outer, across);
      e.enter(schedule.outer, outer);
      Range rows = Range::piece(task % e.size(down), kContractionRows, e.extent(schedule.middle));
      contraction.emitTile(rows, Range::piece(band, kContractionColumns, e.extent(schedule.inner)));
    });
    return tasks;
  }
};

} // namespace

constexpr const CpuScheduler &kContraction = ContractionScheduler();

} // namespace opweld::codegen::cpu
