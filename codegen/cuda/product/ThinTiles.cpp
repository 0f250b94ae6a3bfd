// A few rows times a matrix, which takes as long as reading the matrix does. A leaf of a sum is one
// chain of multiply-adds, and there are too few chains to keep the loads in flight. So all threads
// of a block bring a tile into shared memory, and then a thread goes through each chain.

#include "codegen/cuda/GlobalMemory.h"
#include "codegen/cuda/product/Product.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// The lines of one operand in shared memory. They lie there as they do in global memory: as a
/// matrix of [item × line, depth] or of [item × depth, line].
class StagedOperand {
public:
  /// `count` lines for each item, from `firstLine` on. They begin `start` elements into shared
  /// memory, and `end` says where the next may.
  StagedOperand(const Product &product, const ProductOperand &operand, int64_t count,
                const Int &firstLine, int64_t start);

  int64_t end() const { return start + llvm::alignTo(tile.items * itemPitch, quad); }
  /// Issues the loads for a leaf of each item's piece, which `stage` then waits for.
  void fetch(const Int &firstItem, const Int &leaf);
  void stage();
  /// The `quad` elements of a line from `depth` on.
  Values read(const Int &item, const Int &line, const Int &depth) const;

  /// The elements in the widest access to shared memory.
  const int64_t quad;

private:
  Value address(const Int &item, const Int &row, const Int &column) const;
  void fetchPacked();
  void store(Point &point, Value address);

  const Product &product;
  Emitter &e;
  const ProductOperand &operand;
  const ThinTile &tile;
  int64_t count;
  Int firstLine;
  int64_t start;
  int64_t height, width, pitch, itemPitch, lanes;
  /// For each of the thread's vectors.
  SmallVector<Point, 0> points;
  Values addresses;
  SmallVector<Condition> areNeeded;
};

StagedOperand::StagedOperand(const Product &product, const ProductOperand &operand, int64_t count,
                             const Int &firstLine, int64_t start)
    : quad(kVectorBytes / byteWidth(product.type)), product(product), e(product.e),
      operand(operand), tile(product.plan.tile), count(count), firstLine(firstLine), start(start),
      height(tile.items * (operand.liesAlongDepth ? count : tile.depth)),
      width(operand.liesAlongDepth ? tile.depth : count) {
  // Only rows that are long enough to pay for their padding have vectors of several quads.
  bool mayPad = operand.liesAlongDepth || width >= 8 * quad;
  lanes = std::min({kVectorBytes / operand.elementBytes, mayPad ? 4 * quad : quad, width,
                    std::max(quad, height * width / kBlockThreads)});
  const Size &run = operand.liesAlongDepth ? product.plan.depth : operand.lines;
  while (run.isConstant() && !run.exactDiv(lanes))
    lanes /= 2;
  pitch = width + (operand.liesAlongDepth || lanes > quad ? quad : 0);
  // Where a warp has the chains of several items, their rows must lie in different banks.
  bool isSkewed = !operand.liesAlongDepth && width < kWarpThreads;
  itemPitch = height / tile.items * pitch + (isSkewed ? width : 0);
}

Value StagedOperand::address(const Int &item, const Int &row, const Int &column) const {
  Value memory = e.shared(end() * byteWidth(product.type));
  return e.advance(memory, product.type, item * itemPitch + (row * pitch + column + start));
}

void StagedOperand::fetch(const Int &firstItem, const Int &leaf) {
  const ProductPlan &plan = product.plan;
  // Where a vector is several quads, neighbouring threads take that many rows in turn. The padding
  // then puts their quads in different banks.
  int64_t turns = std::min(std::max<int64_t>(lanes / quad, 1), height);
  int64_t perRow = width / lanes;
  int64_t vectors = height * perRow;
  int64_t perItem = height / tile.items;
  Int pieces = e.size(plan.thinCut.pieces);
  bool fillsItems = (plan.outer * plan.thinCut.pieces).exactDiv(tile.items).has_value();
  bool fillsDepth = plan.depth.exactDiv(tile.depth).has_value();
  for (int64_t first = 0; first < vectors; first += kBlockThreads) {
    Int vector = vectors < kBlockThreads ? e.id() % vectors : e.id() + first;
    Int row = vector / (turns * perRow) * turns;
    row = row + vector % turns;
    Int column = vector / turns % perRow * lanes;
    Int line = operand.liesAlongDepth ? row % perItem : column;
    Int depth = operand.liesAlongDepth ? column : row % perItem;
    Int ownItem = tile.items == 1 ? 0 : row / perItem;
    Int item = firstItem + ownItem;
    depth = depth + item % pieces * e.size(plan.thinCut.pieceLength);

    Point point =
        e.enter(e.origin(), product.loops.outer, item / pieces, plan.outer + (fillsItems ? 0 : 1));
    point = e.enter(point, operand.side, firstLine + line, alignUp(operand.lines, count),
                    operand.liesAlongDepth ? 1 : lanes);
    areNeeded.push_back(
        e.both(point.isReal, vectors < kBlockThreads ? e.isBelow(e.id(), vectors) : Condition()));
    points.push_back(e.enter(point, product.loops.depth, leaf * kProductsPerBlock + depth,
                             plan.depth + (fillsDepth ? 0 : tile.depth),
                             operand.liesAlongDepth ? lanes : 1));
    addresses.push_back(address(ownItem, row % perItem, column));
  }
  // Where many threads have no part, the others load when they stage.
  if (vectors >= kBlockThreads && (&operand == &plan.columns() || operand.lines.isConstant())) {
    fetchPacked();
    e.fetch(points, operand.id);
  }
}

/// Weights of under 8 bits have one byte for several neighbouring lanes. Their load is a shorter
/// vector along the other axes, whose elements are then repeated.
void StagedOperand::fetchPacked() {
  AxisList axes = points.front().vector.axes;
  if (axes.size() < 2)
    return;
  Axis withinByte = axes.pop_back_val();
  const Size &extent = e.body.extents[withinByte];
  if (!extent.isConstant() || extent.constant() >= lanes || !Size(lanes).exactDiv(extent))
    return;
  int64_t perByte = extent.constant();
  auto loads = llvm::filter_to_vector(e.missing(points.front(), operand.id), [&](NodeId id) {
    const Node &node = e.body.nodes[id];
    return node.as<LoadNode>() && node.operands.empty() && !(node.axes & setOf(withinByte)) &&
           (node.axes & setOf(axes.back()));
  });
  SmallVector<Point, 0> packed = points;
  for (Point &point : packed) {
    point.vector = {axes, point.vector.counter / perByte};
    point.lanes = lanes / perByte;
  }
  emitLoads(e, packed, loads);
  for (auto [point, bytes] : llvm::zip(points, packed))
    for (NodeId id : loads)
      point.fetched[id] = e.fromLanes(llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
        return e.lane(bytes.fetched.lookup(id), lane / perByte);
      }));
}

/// With zeros past the end of the depth.
void StagedOperand::store(Point &point, Value address) {
  Value value = e.splat(point, e.value(point, operand.id));
  Condition isInside = operand.liesAlongDepth && lanes > 1 ? e.lanesInside(point) : point.isInside;
  value = e.select(isInside, value, e.splat(point, product.zero()));
  e.store(address, value, std::min(lanes, quad) * byteWidth(product.type));
}

/// A line past the end stays unwritten, since only results past the end read it.
void StagedOperand::stage() {
  for (auto [point, address, isNeeded] : llvm::zip(points, addresses, areNeeded))
    e.when(isNeeded, [&] { store(point, address); });
  points.clear();
  addresses.clear();
  areNeeded.clear();
}

Values StagedOperand::read(const Int &item, const Int &line, const Int &depth) const {
  Value all;
  if (operand.liesAlongDepth)
    all = e.load(address(item, line, depth), VectorType::get(quad, product.type), kVectorBytes);
  return llvm::map_to_vector(llvm::seq(quad), [&](int64_t k) {
    return all ? e.lane(all, k) : e.load(address(item, depth + k, line), product.type);
  });
}

} // namespace

Size emitThinTiles(Emitter &e) {
  Product product(e);
  const ProductPlan &plan = product.plan;
  const ThinTile &tile = plan.tile;
  Size strips = ceilDiv(plan.columns().lines, tile.columns);
  Int firstColumn = e.block() % e.size(strips) * tile.columns;
  Int firstItem = e.block() / e.size(strips) * tile.items;
  StagedOperand matrix(product, plan.columns(), tile.columns, firstColumn, 0);
  StagedOperand rows(product, plan.rows(), tile.rows, 0, matrix.end());

  // A thread's chain is one of [item, row, column].
  Int column = e.id() % tile.columns;
  Int row = e.id() / tile.columns % tile.rows;
  Int item = e.id() / (tile.columns * tile.rows);
  Int pieces = e.size(plan.thinCut.pieces);
  Point point = e.enter(e.origin(), e.schedule.outer, (firstItem + item) / pieces, plan.outer + 1);
  point = e.enter(point, plan.rows().side, row, tile.rows);
  point = e.enter(point, plan.columns().side, firstColumn + column, strips * tile.columns);
  point.isReal = e.both(point.isReal, e.isBelow(item, tile.items));

  auto addQuad = [&](const Int &step, ValueRange before) {
    Values left = rows.read(item, row, step * rows.quad);
    Values right = matrix.read(item, column, step * rows.quad);
    Value sum = before[0];
    for (auto [x, y] : llvm::zip(left, right))
      sum = product.addProduct(sum, x, y);
    return Values{sum};
  };
  Values zero{product.zero()};
  Int leaves = e.size(ceilDiv(min(plan.thinCut.pieceLength, plan.depth), kProductsPerBlock));
  Values total = product.sumLeaves(zero, leaves, [&](const Int &leaf) {
    matrix.fetch(firstItem, leaf);
    rows.fetch(firstItem, leaf);
    rows.stage();
    matrix.stage();
    e.barrier();
    Values sum = e.branch(
        point.isReal, [&] { return e.repeat(tile.depth / rows.quad, zero, addQuad); },
        [&] { return zero; });
    e.barrier();
    return sum;
  });
  product.finish(point, (firstItem + item) % pieces, total.front());
  return plan.thinBlocks();
}

} // namespace opweld::codegen::cuda
