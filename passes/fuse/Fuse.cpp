// Turns the fuser's groups into `gk.kernel` ops.

#include "ir/Graph.h"
#include "ir/InPlaceReads.h"
#include "ir/Updates.h"
#include "passes/Passes.h"
#include "passes/fuse/Fuser.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
#define GEN_PASS_DEF_FUSEPASS
#include "passes/Passes.h.inc"

namespace {

/// Each kernel has its own copy of the views that it uses, so their chains must stay short.
constexpr unsigned kLongestViewChain = 16;

Value copyOf(Value value, OpBuilder builder) {
  return MapOp::create(builder, value.getLoc(), value.getType(), MapKind::Copy, value);
}

void breakViewChains(Block &block) {
  DenseMap<Value, unsigned> lengths;
  for (Operation &op : block) {
    if (!isView(&op))
      continue;
    unsigned length = lengths.lookup(op.getOperand(0));
    if (length == kLongestViewChain) {
      op.setOperand(0, copyOf(op.getOperand(0), OpBuilder(&op)));
      length = 0;
    }
    lengths[op.getResult(0)] = length + 1;
  }
}

/// Whether `value` is computed, or is a reshape of what is, for one use alone.
bool isComputedForOneUse(Value value) {
  for (; value.hasOneUse(); value = value.getDefiningOp()->getOperand(0))
    if (!value.getDefiningOp<ReshapeOp>())
      return isComputation(value.getDefiningOp());
  return false;
}

/// Gives each update a target whose memory it can take, and values that lie elsewhere.
void isolateUpdates(func::FuncOp graph) {
  DenseSet<Value> inPlace = versionsOfInputs(graph);
  for (UpdateOp update : graph.getOps<UpdateOp>()) {
    if (!inPlace.contains(update) && !isComputedForOneUse(update.getTarget()))
      update.getTargetMutable().set(copyOf(update.getTarget(), OpBuilder(update)));
    for (OpOperand &operand : update->getOpOperands().drop_front())
      if (Value source = stripViews(operand.get());
          source == earlierVersion(update) ? readsWhatItReplaces(update.getOperation())
                                           : firstVersion(source) == firstVersion(update))
        operand.set(copyOf(operand.get(), OpBuilder(update)));
  }
}

/// Makes every result that needs storing a computed value of its own, and returns those values.
DenseSet<Value> separateResults(func::FuncOp graph) {
  DenseSet<Value> results;
  DenseSet<Value> inPlace = versionsOfInputs(graph);
  func::ReturnOp end = returnOf(graph);
  for (auto [result, buffer] : llvm::zip(end->getOpOperands(), resultBuffers(graph))) {
    if (!needsStoring(graph, result.get(), buffer))
      continue;
    Value source = stripReshapes(result.get());
    bool isOtherInputs =
        inPlace.contains(source) &&
        (buffer.getKind() != BufferKind::Input ||
         firstVersion(source) != graph.getArgument(buffer.getPosition().constant()));
    if (isComputation(source.getDefiningOp()) && !isOtherInputs && results.insert(source).second)
      continue;
    result.set(copyOf(result.get(), OpBuilder(end)));
    results.insert(result.get());
  }
  // An alias has the contents of its update, so no kernel has to make it.
  DenseMap<unsigned, Value> updates;
  for (OpOperand &result : end->getOpOperands())
    if (std::optional<unsigned> argument = updatedArgument(graph, result.getOperandNumber()))
      updates[*argument] = result.get();
  for (OpOperand &result : end->getOpOperands())
    if (std::optional<unsigned> argument = aliasedArgument(graph, result.getOperandNumber())) {
      Value update = updates.lookup(*argument);
      OpBuilder builder(end);
      Type type = result.get().getType();
      result.set(type == update.getType() ? update
                                          : ReshapeOp::create(builder, end.getLoc(), type, update));
    }
  return results;
}

/// Builds the kernels before the return. `stored` maps the old values to the kernels' results.
class Outliner {
public:
  explicit Outliner(Operation *end) : builder(end) {}

  KernelOp outline(const Group &group, int64_t id);
  /// Lets the ops that stay outside the kernels use the kernels' results.
  void replaceStoredValues();

private:
  Value use(Value value, OpBuilder &inside, IRMapping &local);
  SmallVector<Value> copy(ArrayRef<Operation *> computations, ArrayRef<Value> results,
                          OpBuilder &inside);

  OpBuilder builder;
  DenseMap<Value, Value> stored;
};

Value Outliner::use(Value value, OpBuilder &inside, IRMapping &local) {
  if (Value known = local.lookupOrNull(value))
    return known;
  Operation *op = value.getDefiningOp();
  if (isComputation(op))
    return stored.lookup(value);
  if (!op || (isa<ConstantOp>(op) && !splatOf(value)))
    return value;
  if (!isView(op))
    return inside.clone(*op, local)->getResult(0);
  Value source = use(op->getOperand(0), inside, local);
  Operation *view = inside.clone(*op, local);
  view->setOperand(0, source);
  return view->getResult(0);
}

/// Returns the copies of `results`.
SmallVector<Value> Outliner::copy(ArrayRef<Operation *> computations, ArrayRef<Value> results,
                                  OpBuilder &inside) {
  IRMapping local;
  for (Operation *op : computations) {
    SmallVector<Value> operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return use(operand, inside, local); });
    inside.clone(*op, local)->setOperands(operands);
  }
  return llvm::map_to_vector(results, [&](Value value) { return local.lookup(value); });
}

KernelOp Outliner::outline(const Group &group, int64_t id) {
  bool isStaged = !group.stages.empty();
  Location location =
      (isStaged ? group.stages.back().computations : group.computations).back()->getLoc();
  auto kernel = KernelOp::create(builder, location, ValueRange(group.stored).getTypes(), id,
                                 isStaged ? KernelOp::kStages : group.plan.scheduler->name, nullptr,
                                 nullptr, nullptr, nullptr);
  OpBuilder inside = OpBuilder::atBlockEnd(&kernel.getRegion().emplaceBlock());
  for (const StageContents &stage : group.stages) {
    SmallVector<Value> values = copy(stage.computations, stage.stored, inside);
    auto end = StageOp::create(inside, values.back().getLoc(), ValueRange(values).getTypes(),
                               stage.scheduler->name, values);
    for (auto [value, result] : llvm::zip(stage.stored, end.getResults()))
      stored[value] = result;
  }
  auto ofStage = [&](Value value) { return stored.lookup(value); };
  YieldOp::create(inside, location,
                  isStaged ? llvm::map_to_vector(group.stored, ofStage)
                           : copy(group.computations, group.stored, inside));
  for (auto [value, result] : llvm::zip(group.stored, kernel.getResults()))
    stored[value] = result;
  return kernel;
}

void Outliner::replaceStoredValues() {
  // The views that lead to the return must move behind the kernels.
  Operation *end = &*builder.getInsertionPoint();
  IRMapping outside;
  for (OpOperand &result : end->getOpOperands())
    if (isComputation(stripViews(result.get()).getDefiningOp()))
      result.set(use(result.get(), builder, outside));
}

struct FusePass : impl::FusePassBase<FusePass> {
  using FusePassBase::FusePassBase;

  /// A bare word that is no option is the name of the target.
  LogicalResult initializeOptions(StringRef options,
                                  function_ref<LogicalResult(const Twine &)> onError) override {
    std::string spelt;
    for (StringRef word : llvm::split(options, ' ')) {
      bool isName =
          !word.empty() && !word.contains('=') && word != merge.ArgStr && word != stages.ArgStr;
      spelt += (isName ? " target=" : " ") + word.str();
    }
    return FusePassBase::initializeOptions(StringRef(spelt).trim(), onError);
  }

  void runOnOperation() override {
    func::FuncOp graph = getOperation();
    if (failed(verifyGraph(graph)))
      return signalPassFailure();
    for (Operation &op : graph.front())
      if (isa<CompositeOp, KernelOp>(op)) {
        op.emitOpError("cannot be fused; the graph must hold only primitives");
        return signalPassFailure();
      }
    if (!target.empty())
      graph->setAttr(kTargetAttr, StringAttr::get(&getContext(), target));
    const Target *plannedFor = targetOf(graph);
    if (!plannedFor)
      return signalPassFailure();
    plannedFor->normalise(graph.front());
    breakViewChains(graph.front());
    DenseSet<Value> results = separateResults(graph);
    eraseDeadOps(graph.front());
    isolateUpdates(graph);
    Fuser fuser(*plannedFor, graph.front(), std::move(results));
    if (failed(fuser.run(merge)))
      return signalPassFailure();
    if (merge && stages)
      fuser.mergeIntoStages();

    Outliner outliner(returnOf(graph));
    DenseMap<const Group *, KernelOp> kernels;
    for (const Group *group : fuser.groups()) {
      KernelOp kernel = outliner.outline(*group, static_cast<int64_t>(kernels.size()) + 1);
      kernels[group] = kernel;
    }
    DenseMap<const Group *, SmallVector<Attribute>> cuts;
    for (const auto &[pair, reason] : fuser.cuts())
      cuts[pair.later].push_back(
          CutAttr::get(&getContext(), kernels[pair.earlier].getId(), reason));
    for (const auto &[group, list] : cuts)
      kernels[group].setCutsAttr(ArrayAttr::get(&getContext(), list));
    outliner.replaceStoredValues();
    eraseDeadOps(graph.front());
  }
};

} // namespace
} // namespace opweld
