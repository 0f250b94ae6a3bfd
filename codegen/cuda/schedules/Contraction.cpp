// Contraction: a block takes a square tile of the results, and stages both operands through shared
// memory. Where a side is too short for a tile, a thread takes one result.

#include "codegen/common/Elementwise.h"
#include "codegen/common/SumTree.h"
#include "codegen/cuda/Tuning.h"
#include "codegen/cuda/schedules/Schedules.h"
#include "ir/SumOrder.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// A thread has kPatch × kPatch results.
constexpr int64_t kPatch = 4;
constexpr int64_t kThreadsPerSide = 16;
constexpr int64_t kSide = kPatch * kThreadsPerSide;
constexpr int64_t kStageDepth = 16;
/// Puts the elements of a column in different banks, and keeps each patch aligned.
constexpr int64_t kPitch = kSide + kPatch;
static_assert(kThreadsPerSide * kThreadsPerSide == kBlockThreads);

class Contraction {
public:
  explicit Contraction(Emitter &e)
      : e(e), loops(e.schedule), id(e.body.reductions().front()), node(e.body.nodes[id]),
        type(registerType(node.type)), stores(e.body.storesOver(node.axes)) {}

  Size emitByResult();
  Size emitByTile();

private:
  Value zero(int64_t lanes) { return emitConstant(e.b, e.b.getZeroAttr(node.type), lanes); }
  Value apply(MapKind kind, ValueRange operands) {
    return emitMap(e.b, kind, operands, node.type, node.type);
  }
  Value addProduct(Value sum, Value x, Value y) { return multiplyAdd(e.b, node.type, x, y, sum); }
  SumTree treeOf(const Values &zeros, const Size &blocks);
  Values sumOverDepth(const Values &zeros, int64_t stride,
                      llvm::function_ref<Values(Int, ValueRange)> add);
  bool liesAlongDepth(const Point &outer, NodeId operand) const;
  Values loadStage(const Point &outer, const AxisList &side, const Int &tile, const Int &depth,
                   SmallVectorImpl<Int> &places);
  Values multiplyStage(Value staged, ValueRange sums);

  Emitter &e;
  const Schedule &loops;
  NodeId id;
  const Node &node;
  Type type;
  SmallVector<unsigned> stores;
};

/// The levels above the lowest are in local memory, which a thread touches every 4,096 products.
SumTree Contraction::treeOf(const Values &zeros, const Size &blocks) {
  Size levels = treeLevels(blocks) - 1;
  Type sumType = zeros.front().getType();
  int64_t count = std::ssize(zeros);
  int64_t reserved = levels.isConstant() ? levels.constant() : kMaxTreeLevels;
  Value nodes = levels == 0 ? Value() : e.local(sumType, reserved * count);
  auto place = [=, this](const Int &level, int64_t k) {
    return e.advance(nodes, sumType, level * count + k);
  };
  auto combine = [this](ValueRange x, ValueRange y) {
    Values sums;
    for (auto [left, right] : llvm::zip(x, y))
      sums.push_back(apply(MapKind::Add, {left, right}));
    return sums;
  };
  auto load = [=, this](const Int &level) -> Values {
    return llvm::map_to_vector(llvm::seq(count),
                               [&](int64_t k) { return e.load(place(level, k), sumType); });
  };
  auto store = [=, this](const Int &level, ValueRange sums) {
    for (int64_t k = 0; k < count; ++k)
      e.store(place(level, k), sums[k]);
  };
  return {e.b, e.indexType, e.size(levels), zeros, combine, load, store};
}

/// `add` adds the `stride` products from a depth on to the sums of their block.
Values Contraction::sumOverDepth(const Values &zeros, int64_t stride,
                                 llvm::function_ref<Values(Int, ValueRange)> add) {
  Size depth = e.extent(loops.depth);
  Size blocks = ceilDiv(depth, kProductsPerBlock);
  return treeOf(zeros, blocks).sum(e.size(blocks), [&](const Int &block) {
    Int first = block * kProductsPerBlock;
    Int count = ceilDiv(min(e.size(depth) - first, kProductsPerBlock), stride);
    return e.repeat(count, zeros, [&](const Int &step, ValueRange carried) {
      return add(first + step * stride, carried);
    });
  });
}

Size Contraction::emitByResult() {
  return e.forEachPoint(e.body.stores.front().layout, [&](Point &point) {
    e.hoist(point, node.operands);
    point.values[id] = sumOverDepth({zero(0)}, 1, [&](const Int &depth, ValueRange sum) {
                         Point term = e.enter(point, loops.depth, depth, e.extent(loops.depth));
                         Value x = e.value(term, node.operands[0]);
                         return Values{addProduct(sum[0], x, e.value(term, node.operands[1]))};
                       }).front();
    e.storeAt(point, stores);
  });
}

bool Contraction::liesAlongDepth(const Point &outer, NodeId operand) const {
  return llvm::any_of(e.missing(outer, operand), [&](NodeId source) {
    const auto *load = e.body.nodes[source].as<LoadNode>();
    return load && load->index.strideOf(loops.depth.back()) == 1;
  });
}

/// The thread's share of the operand that varies over `side`, with zeros past the end of the depth.
/// Neighbouring threads go the way that the operand lies in memory.
Values Contraction::loadStage(const Point &outer, const AxisList &side, const Int &tile,
                              const Int &depth, SmallVectorImpl<Int> &places) {
  NodeId operand = node.operands[e.body.nodes[node.operands[0]].axes & setOf(side) ? 0 : 1];
  bool isAlongDepth = liesAlongDepth(outer, operand);
  int64_t width = isAlongDepth ? kStageDepth : kSide;
  Values values;
  for (int64_t line = 0; line < kSide * kStageDepth / width; line += kBlockThreads / width) {
    Int across = e.id() % width;
    Int down = e.id() / width + line;
    if (isAlongDepth)
      std::swap(across, down);
    Point point = e.enter(outer, side, tile * kSide + across, alignUp(e.extent(side), kSide));
    point = e.enter(point, loops.depth, depth + down, alignUp(e.extent(loops.depth), kStageDepth));
    values.push_back(e.select(point.isInside, e.value(point, operand), zero(0)));
    places.push_back(down * kPitch + across);
  }
  return values;
}

Values Contraction::multiplyStage(Value staged, ValueRange sums) {
  auto patch = VectorType::get(kPatch, type);
  int64_t alignment = std::min(kVectorBytes, kPatch * byteWidth(type));
  Value rows = e.advance(staged, type, e.id() / kThreadsPerSide * kPatch);
  Value columns = e.advance(staged, type, e.id() % kThreadsPerSide * kPatch + kStageDepth * kPitch);
  return e.repeat(kStageDepth, sums, [&](const Int &depth, ValueRange carried) {
    Value x = e.load(e.advance(rows, type, depth * kPitch), patch, alignment);
    Value y = e.load(e.advance(columns, type, depth * kPitch), patch, alignment);
    Values next;
    for (int64_t row = 0; row < kPatch; ++row)
      next.push_back(addProduct(carried[row], e.fromLanes(Values(kPatch, e.lane(x, row))), y));
    return next;
  });
}

Size Contraction::emitByTile() {
  Size rowTiles = ceilDiv(e.extent(loops.middle), kSide);
  Size columnTiles = ceilDiv(e.extent(loops.inner), kSide);
  Int columnTile = e.block() % e.size(columnTiles);
  Int above = e.block() / e.size(columnTiles);
  Int rowTile = above % e.size(rowTiles);
  Point outer = e.enter(e.origin(), loops.outer, above / e.size(rowTiles), e.extent(loops.outer));
  Value staged = e.shared(2 * kStageDepth * kPitch * byteWidth(type));

  auto addStage = [&](const Int &depth, ValueRange sums) {
    SmallVector<Int> places;
    Values values = loadStage(outer, loops.middle, rowTile, depth, places);
    size_t ofRows = values.size();
    llvm::append_range(values, loadStage(outer, loops.inner, columnTile, depth, places));
    for (auto [k, value] : llvm::enumerate(values))
      e.store(e.advance(staged, type, places[k] + (k < ofRows ? 0 : kStageDepth * kPitch)), value);
    e.barrier();
    Values next = multiplyStage(staged, sums);
    e.barrier();
    return next;
  };
  Values totals = sumOverDepth(Values(kPatch, zero(kPatch)), kStageDepth, addStage);

  Int firstColumn = e.id() % kThreadsPerSide * kPatch;
  Int firstRow = e.id() / kThreadsPerSide * kPatch;
  Point columns =
      e.enter(outer, loops.inner, columnTile * kSide + firstColumn, columnTiles * kSide, kPatch);
  for (int64_t row = 0; row < kPatch; ++row) {
    Point point =
        e.enter(columns, loops.middle, rowTile * kSide + firstRow + row, rowTiles * kSide);
    point.values[id] = totals[row];
    e.storeAt(point, stores);
  }
  return e.extent(loops.outer) * rowTiles * columnTiles;
}

struct ContractionScheduler final : GpuScheduler {
  constexpr ContractionScheduler() : GpuScheduler("contraction", BodyKind::Contraction) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return contractionLoops(body);
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &x) const override {
    return {x.outer * estimate(gk::ceilDiv(x.rows, kPatch)) * x.vectors,
            estimate(ceilDiv(body.extentOf(loops.depth), kStageDepth))};
  }

  Size emit(Emitter &e) const override {
    Contraction contraction(e);
    Size shorter =
        min(e.extent(e.schedule.middle).estimate(), e.extent(e.schedule.inner).estimate());
    return shorter.constant() < kShortestTiledSide ? contraction.emitByResult()
                                                   : contraction.emitByTile();
  }
};

} // namespace

constexpr const GpuScheduler &kContraction = ContractionScheduler();

} // namespace opweld::codegen::cuda
