#include "codegen/cuda/product/Product.h"

#include "codegen/common/Elementwise.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

Product::Product(Emitter &e, DepthCut ProductPlan::*form)
    : e(e), loops(e.schedule), plan(e.body, e.schedule), cut(plan.*form),
      id(e.body.reductions().front()), node(e.body.nodes[id]), type(registerType(node.type)) {}

Value Product::zero(int64_t lanes) const {
  return emitConstant(e.b, e.b.getZeroAttr(node.type), lanes);
}

Value Product::add(Value x, Value y) const {
  return emitMap(e.b, MapKind::Add, {x, y}, node.type, node.type);
}

Value Product::addProduct(Value sum, Value x, Value y) const {
  return multiplyAdd(e.b, node.type, x, y, sum);
}

/// The levels above the lowest are in local memory, which a thread touches every 4,096 products.
SumTree Product::treeOf(const Values &zeros) const {
  const Size &longest = cut.pieceLength.isConstant() ? cut.pieceLength : plan.depth;
  Size levels = treeLevels(ceilDiv(longest, kProductsPerBlock)) - 1;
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
      sums.push_back(add(left, right));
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

Values Product::sumLeaves(const Values &zeros, const Int &count,
                          llvm::function_ref<Values(Int)> leaf) const {
  return treeOf(zeros).sum(count, leaf);
}

Values Product::sumProducts(const Values &zeros, const Range &depths, int64_t stride,
                            llvm::function_ref<Values(Int, ValueRange)> add) const {
  Int leaves = ceilDiv(depths.end - depths.begin, kProductsPerBlock);
  return sumLeaves(zeros, leaves, [&](const Int &leaf) {
    Int first = depths.begin + leaf * kProductsPerBlock;
    Int count = ceilDiv(min(depths.end - first, kProductsPerBlock), stride);
    return e.repeat(count, zeros, [&](const Int &step, ValueRange carried) {
      return add(first + step * stride, carried);
    });
  });
}

void Product::storeResults(Point &point, Value sums) const {
  point.values[id] = sums;
  e.storeAt(point, e.body.storesOver(node.axes));
}

Value Product::partAddress(const Int &part, const Int &result) const {
  return e.advance(e.workspace(0), type, part * e.size(plan.results()) + result);
}

void Product::finish(Point &point, const Int &piece, Value sums) const {
  if (cut.isSplit != 1)
    e.inForm(1 - cut.isSplit, [&] {
      Point own = point;
      storeResults(own, sums);
    });
  if (cut.isSplit == 0)
    return;
  e.inForm(cut.isSplit, [&] {
    Index index = Index::rowMajor(keptAxes(), e.body.extents);
    auto address = [&](int64_t lane) { return partAddress(piece, e.offset(point, index, lane)); };
    e.when(point.isReal, [&] {
      if (plan.inner.lines.exactDiv(point.lanes))
        return e.store(address(0), sums, std::min(kVectorBytes, point.lanes * byteWidth(type)));
      // A lane past the end has the sum of the last column again.
      for (int64_t lane = 0; lane < point.lanes; ++lane)
        e.store(address(lane), e.lane(sums, lane));
    });
  });
}

} // namespace opweld::codegen::cuda
