// A block takes a square tile of the results, and stages both operands through shared memory.

#include "codegen/cuda/product/Product.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// A thread has kPatch × kPatch results.
constexpr int64_t kPatch = 4;
constexpr int64_t kThreadsPerSide = kTileSide / kPatch;
/// Puts the elements of a column in different banks, and keeps each patch aligned.
constexpr int64_t kPitch = kTileSide + kPatch;
static_assert(kThreadsPerSide * kThreadsPerSide == kBlockThreads);

/// The thread's share of an operand, with zeros past the end of the depth. Neighbouring threads go
/// the way that the operand lies in memory.
Values loadStage(const Product &product, const Point &outer, const ProductOperand &operand,
                 const Int &tile, const Int &depth, SmallVectorImpl<Int> &places) {
  Emitter &e = product.e;
  int64_t width = operand.liesAlongDepth ? kStageDepth : kTileSide;
  Values values;
  for (int64_t line = 0; line < kTileSide * kStageDepth / width; line += kBlockThreads / width) {
    Int across = e.id() % width;
    Int down = e.id() / width + line;
    if (operand.liesAlongDepth)
      std::swap(across, down);
    Point point =
        e.enter(outer, operand.side, tile * kTileSide + across, alignUp(operand.lines, kTileSide));
    point =
        e.enter(point, product.loops.depth, depth + down, alignUp(product.plan.depth, kStageDepth));
    values.push_back(e.select(point.isInside, e.value(point, operand.id), product.zero()));
    places.push_back(down * kPitch + across);
  }
  return values;
}

Values multiplyStage(const Product &product, Value staged, ValueRange sums) {
  Emitter &e = product.e;
  Type type = product.type;
  auto patch = VectorType::get(kPatch, type);
  int64_t alignment = std::min(kVectorBytes, kPatch * byteWidth(type));
  Value rows = e.advance(staged, type, e.id() / kThreadsPerSide * kPatch);
  Value columns = e.advance(staged, type, e.id() % kThreadsPerSide * kPatch + kStageDepth * kPitch);
  return e.repeat(kStageDepth, sums, [&](const Int &depth, ValueRange carried) {
    Value x = e.load(e.advance(rows, type, depth * kPitch), patch, alignment);
    Value y = e.load(e.advance(columns, type, depth * kPitch), patch, alignment);
    Values next;
    for (int64_t row = 0; row < kPatch; ++row)
      next.push_back(
          product.addProduct(carried[row], e.fromLanes(Values(kPatch, e.lane(x, row))), y));
    return next;
  });
}

} // namespace

Size emitSquareTiles(Emitter &e) {
  Product product(e, &ProductPlan::squareCut);
  const ProductPlan &plan = product.plan;
  const Schedule &loops = e.schedule;
  Size rowTiles = ceilDiv(plan.middle.lines, kTileSide);
  Size columnTiles = ceilDiv(plan.inner.lines, kTileSide);
  Int columnTile = e.block() % e.size(columnTiles);
  Int above = e.block() / e.size(columnTiles);
  Int rowTile = above % e.size(rowTiles);
  Int item = above / e.size(rowTiles);
  Int piece = item % e.size(product.cut.pieces);
  Point outer = e.enter(e.origin(), loops.outer, item / e.size(product.cut.pieces), plan.outer);
  Value staged = e.shared(2 * kStageDepth * kPitch * byteWidth(product.type));

  auto addStage = [&](const Int &depth, ValueRange sums) {
    SmallVector<Int> places;
    Values values = loadStage(product, outer, plan.middle, rowTile, depth, places);
    size_t ofRows = values.size();
    llvm::append_range(values, loadStage(product, outer, plan.inner, columnTile, depth, places));
    for (auto [k, value] : llvm::enumerate(values))
      e.store(e.advance(staged, product.type, places[k] + (k < ofRows ? 0 : kStageDepth * kPitch)),
              value);
    e.barrier();
    Values next = multiplyStage(product, staged, sums);
    e.barrier();
    return next;
  };
  Range depths = Range::piece(piece, e.size(product.cut.pieceLength), e.size(plan.depth));
  Values totals =
      product.sumProducts(Values(kPatch, product.zero(kPatch)), depths, kStageDepth, addStage);

  Int firstColumn = e.id() % kThreadsPerSide * kPatch;
  Int firstRow = e.id() / kThreadsPerSide * kPatch;
  Point columns = e.enter(outer, loops.inner, columnTile * kTileSide + firstColumn,
                          columnTiles * kTileSide, kPatch);
  for (int64_t row = 0; row < kPatch; ++row) {
    Point point =
        e.enter(columns, loops.middle, rowTile * kTileSide + firstRow + row, rowTiles * kTileSide);
    product.finish(point, piece, totals[row]);
  }
  return plan.squareBlocks();
}

} // namespace opweld::codegen::cuda
