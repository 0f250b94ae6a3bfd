// The search goes backwards from what a call computes. A fixed value that it meets is either kept
// from the preparation, or computed at each call, and then the search goes on to its operands. For
// x · (cast(w) · exp(s)), with a matrix w of int8 and a vector s, the product of the two would be
// four times as large as w, so only exp(s) is kept.

#include "passes/prepare/Prepare.h"

#include "ir/Parameters.h"
#include "passes/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
#define GEN_PASS_DEF_PREPAREPASS
#include "passes/Passes.h.inc"

namespace {

/// A value may be this much larger than the weights that it stands for, as by padding.
constexpr double kMaxGrowth = 1.5;
/// Beyond that it must be small, or a *table*: one that is made from little or nothing.
constexpr int64_t kSmallBytes = 64 << 10;
constexpr int64_t kTableBytes = 4 << 20;
constexpr int64_t kTableSourceBytes = 4 << 10;
/// For all of those together.
constexpr int64_t kSpareBytes = 16 << 20;
/// How far back a value's sources are looked for, which keeps the search near-linear.
constexpr size_t kMaxAncestors = 512;

int64_t countOf(Value value) { return elementCount(value).constant(); }
int64_t bytesOf(Value value) { return byteCount(value).constant(); }

/// The parameters and dense constants that a value is computed from.
struct Sources {
  explicit Sources(Value value) {
    llvm::SetVector<Value> ancestors;
    ancestors.insert(value);
    int64_t largest = 0;
    for (size_t k = 0; k < std::min(ancestors.size(), kMaxAncestors); ++k) {
      Value next = ancestors[k];
      if (Operation *op = next.getDefiningOp(); op && (!isa<ConstantOp>(op) || splatOf(next))) {
        ancestors.insert_range(op->getOperands());
        hasPanels |= isa<UnpackOp>(op);
        continue;
      }
      count += countOf(next);
      bytes += bytesOf(next);
      if (countOf(next) > largest) {
        largest = countOf(next);
        width = byteWidth(elementOf(next));
      }
    }
  }

  int64_t count = 0, bytes = 0;
  /// Of an element of the largest.
  int64_t width = 0;
  /// A product reads one in panels, which a widened copy would not have.
  bool hasPanels = false;
};

/// Whether a map only repeats the few elements of one operand.
bool isBroadcast(Value value) {
  for (size_t steps = 0; steps < kMaxAncestors; ++steps) {
    Operation *op = value.getDefiningOp();
    if (isa_and_nonnull<BroadcastOp>(op))
      return true;
    if (!isView(op) && !isa_and_nonnull<MapOp>(op))
      return false;
    auto varying = llvm::filter_to_vector(op->getOperands(), [](Value x) { return !splatOf(x); });
    if (varying.empty() || !llvm::all_equal(varying))
      return false;
    value = varying.front();
  }
  return false;
}

class Chooser {
public:
  /// The values to keep, in the order of the graph.
  SmallVector<Value> choose(func::FuncOp graph) {
    DenseSet<Value> fixed = fixedValues(graph);
    DenseSet<Value> needed;
    SmallVector<Value> kept;
    for (Operation &op : llvm::reverse(graph.front())) {
      Value value = op.getNumResults() == 1 ? op.getResult(0) : Value();
      bool isFixed = fixed.contains(value);
      if (isFixed && !needed.contains(value))
        continue;
      if (isFixed && isComputation(&op) && isWorthKeeping(value))
        kept.push_back(value);
      else
        needed.insert_range(op.getOperands());
    }
    std::ranges::reverse(kept);
    return kept;
  }

private:
  bool isWorthKeeping(Value value) {
    Sources sources(value);
    int64_t bytes = bytesOf(value);
    if (bytes == 0)
      return false;
    if (byteWidth(elementOf(value)) <= sources.width &&
        static_cast<double>(countOf(value)) <= kMaxGrowth * static_cast<double>(sources.count))
      return true;
    bool isTable = bytes <= kTableBytes && sources.bytes <= kTableSourceBytes;
    if (sources.hasPanels || bytes > spare ||
        (bytes > kSmallBytes && (!isTable || isBroadcast(value))))
      return false;
    spare -= bytes;
    return true;
  }

  int64_t spare = kSpareBytes;
};

OwningOpRef<func::FuncOp> graphThatComputes(ArrayRef<Value> values, func::FuncOp graph) {
  OpBuilder builder(graph.getContext());
  ValueRange parameters = parametersOf(graph);
  OwningOpRef<func::FuncOp> made = func::FuncOp::create(
      graph.getLoc(), (graph.getName() + "_preparation").str(),
      builder.getFunctionType(parameters.getTypes(), ValueRange(values).getTypes()));
  builder.setInsertionPointToEnd(made->addEntryBlock());
  IRMapping copies;
  copies.map(parameters, made->getArguments());

  DenseSet<Value> needed(values.begin(), values.end());
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(graph.front()))
    if (op.getNumResults() == 1 && needed.contains(op.getResult(0))) {
      needed.insert_range(op.getOperands());
      ops.push_back(&op);
    }
  for (Operation *op : llvm::reverse(ops))
    builder.clone(*op, copies);
  func::ReturnOp::create(builder, graph.getLoc(), llvm::map_to_vector(values, [&](Value value) {
                           return copies.lookup(value);
                         }));
  return made;
}

struct PreparePass : impl::PreparePassBase<PreparePass> {
  void runOnOperation() override {
    for (func::FuncOp graph : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (failed(verifyGraph(graph)))
        return signalPassFailure();
      if (OwningOpRef<func::FuncOp> preparation = splitOffPreparation(graph))
        getOperation().push_back(preparation.release());
    }
  }
};

} // namespace

OwningOpRef<func::FuncOp> splitOffPreparation(func::FuncOp graph) {
  if (parametersOf(graph).empty() || !preparedOf(graph).empty())
    return nullptr;
  // Products that share a weight then share its packed copy.
  eraseDeadOps(graph.front());
  IRRewriter rewriter(graph.getContext());
  DominanceInfo dominance(graph);
  eliminateCommonSubExpressions(rewriter, dominance, graph);

  SmallVector<Value> kept = Chooser().choose(graph);
  if (kept.empty())
    return nullptr;
  OwningOpRef<func::FuncOp> preparation = graphThatComputes(kept, graph);
  DictionaryAttr marks =
      rewriter.getDictionaryAttr({rewriter.getNamedAttr(kParameterAttr, rewriter.getUnitAttr()),
                                  rewriter.getNamedAttr(kPreparedAttr, rewriter.getUnitAttr())});
  replaceWithArguments(graph, kept, SmallVector<DictionaryAttr>(kept.size(), marks));
  eraseDeadOps(graph.front());
  return preparation;
}

} // namespace opweld
