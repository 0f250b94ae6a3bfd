// Contraction: a block takes a square tile of the results, or a thin one where a side is short. If
// that gives too few blocks, each takes only a piece of the depth. product/Plan.h picks the form.

#include "codegen/cuda/product/Product.h"
#include "codegen/cuda/schedules/Schedules.h"
#include "ir/MapKind.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// A thread takes one result.
Size emitShallow(Emitter &e) {
  Product product(e);
  const ProductPlan &plan = product.plan;
  return e.forEachPoint(e.body.stores.front().layout, [&](Point &point) {
    e.hoist(point, product.node.operands);
    auto add = [&](const Int &depth, ValueRange sum) {
      Point term = e.enter(point, e.schedule.depth, depth, plan.depth);
      Value x = e.value(term, plan.middle.id);
      return Values{product.addProduct(sum[0], x, e.value(term, plan.inner.id))};
    };
    Values total = product.sumProducts({product.zero()}, {0, e.size(plan.depth)}, 1, add);
    product.storeResults(point, total.front());
  });
}

struct ContractionScheduler final : GpuScheduler {
  constexpr ContractionScheduler() : GpuScheduler("contraction", BodyKind::Contraction) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    llvm::Expected<Schedule> loops = contractionLoops(body);
    if (loops && ProductPlan(body, *loops).isSplit != 0)
      loops->deferred = Deferred::All;
    return loops;
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &) const override {
    ProductPlan plan(body, loops);
    bool isThin = plan.isThin.estimate() != 0;
    double depth = estimate(min((isThin ? plan.thinCut : plan.squareCut).pieceLength, plan.depth));
    if (plan.isShallow)
      return {estimate(plan.results()), depth / kLoadsInFlight};
    // A thin tile's chains take about as long as its loads.
    if (isThin)
      return {estimate(plan.thinBlocks()) * kBlockThreads,
              2 * std::ceil(depth / kProductsPerBlock)};
    return {estimate(plan.squareBlocks()) * kBlockThreads, std::ceil(depth / kStageDepth)};
  }

  Size workspaceBytes(const Body &body, const Schedule &loops) const override {
    ProductPlan plan(body, loops);
    Type sum = body.nodes[body.reductions().front()].type;
    return plan.isSplit * partCount(plan) * plan.results() * accumulatorBytes(sum);
  }

  Size emit(Emitter &e) const override {
    ProductPlan plan(e.body, e.schedule);
    if (plan.isShallow)
      return emitShallow(e);
    return plan.isThin == 1 ? emitThinTiles(e) : emitSquareTiles(e);
  }

  std::vector<LaterStep> laterSteps(const Body &body, const Schedule &loops) const override {
    ProductPlan plan(body, loops);
    std::vector<LaterStep> steps;
    if (!plan.isThin.isConstant())
      steps.push_back({"thin", emitThinTiles});
    if (hasPieceNodes(plan) != 0)
      steps.push_back({"nodes", emitPieceNodes});
    if (plan.isSplit != 0)
      steps.push_back({"combine", emitPieceTotals});
    return steps;
  }
};

} // namespace

constexpr const GpuScheduler &kContraction = ContractionScheduler();

} // namespace opweld::codegen::cuda
