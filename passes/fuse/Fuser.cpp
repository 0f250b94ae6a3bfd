#include "passes/fuse/Fuser.h"

#include "ir/MapKind.h"
#include "ir/Unsupported.h"
#include "ir/Updates.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

/// Small enough that nearly every seed is within the limits of `plan`; the others fall apart.
constexpr size_t kMaxOpsInSeed = 64;
/// Each reader of a tensor is paired with this many of the next ones, to stay near-linear.
constexpr size_t kSiblingReach = 4;
/// Among more readers than this, those of one form merge first. The kernels that they make then
/// differ only in their constants, and can share their code.
constexpr size_t kCrowdOfReaders = 64;
constexpr double kWorthOfLikeness = 1.5;
/// Siblings merge to share a tensor of over a quarter of their elements, and not to share a scalar.
constexpr int64_t kMainOperandShare = 4;
/// A consumer with this many producers, and this many times fewer elements, is a collector.
constexpr size_t kCollectorProducers = 3;
constexpr int64_t kCollectorShrink = 16;

/// No more readers than this each compute a function of so many instructions again.
constexpr size_t kMaxReadersOfMath = 3;
constexpr unsigned kMathFunctionCost = 12;

/// A merge that costs this share more is made too: the model is no finer, and the next merge often
/// pays for it.
constexpr double kCostNoise = 0.01;

/// A padded or widened copy of a contraction's operand may be faster, but from this size on it is
/// not worth its memory. That keeps a convolution's workspace below twice its operands.
constexpr double kMaxOperandGrowth = 1.75;

/// Stages may take longer if they keep more out of the workspace than all their inputs, or than
/// this. So attention's memory grows with the length and not with its square.
constexpr int64_t kHugeBytes = 64 << 20;
constexpr double kPriceOfMemory = 1.5;

bool reads(const Group &reader, const Group &producer) {
  return llvm::any_of(producer.stored,
                      [&](Value value) { return llvm::is_contained(reader.plan.inputs, value); });
}

int64_t bytesOf(ArrayRef<Value> tensors) {
  Size bytes;
  for (Value tensor : tensors)
    bytes += byteCount(tensor);
  return bytes.estimate();
}

bool inflatesOperand(const Group &producer, const Group &reader) {
  return reader.plan.scheduler->accepts == BodyKind::Contraction &&
         llvm::all_of(producer.computations, isPointwise) &&
         producer.plan.growth >= kMaxOperandGrowth && reads(reader, producer);
}

Group *current(Group *group) {
  while (group->mergedInto)
    group = group->mergedInto;
  return group;
}

Fuser::Pair ordered(Group *a, Group *b) {
  return a->position < b->position ? Fuser::Pair{a, b} : Fuser::Pair{b, a};
}

} // namespace

Fuser::Fuser(const Target &target, Block &block, DenseSet<Value> results)
    : target(target), block(block), results(std::move(results)) {
  auto function = cast<func::FuncOp>(block.getParentOp());
  early = neededByEarlyChecks(function);
  for (Value version : versionsOfInputs(function))
    updates[earlierVersion(version)] = version.getDefiningOp();
}

llvm::Expected<Contents> Fuser::contentsOf(SmallVector<Operation *> computations,
                                           SmallVector<Value> stored) const {
  llvm::Expected<Contents> contents =
      Contents::of(target, std::move(computations), std::move(stored));
  if (!contents || updates.empty())
    return contents;
  ArrayRef<Operation *> ops = contents->computations;
  for (Value input : contents->plan.inputs)
    if (Operation *update = updates.lookup(input);
        update && ops.front()->isBeforeInBlock(update) && update->isBeforeInBlock(ops.back()))
      return llvm::createStringError("one reads a tensor that is updated before the other");
  return contents;
}

/// An elementwise op that only one group uses, element for element, is always better inside it.
LogicalResult Fuser::seed(size_t maxOps) {
  constexpr unsigned kSeveral = ~0U;
  std::vector<SmallVector<Operation *>> seeds;
  DenseMap<Value, unsigned> soleUser;
  for (Operation &op : llvm::reverse(block)) {
    if (!isComputation(&op))
      continue;
    Value value = op.getResult(0);
    unsigned seed = soleUser.lookup_or(value, kSeveral);
    if (seed == kSeveral || !isa<MapOp>(op) || results.contains(value) ||
        seeds[seed].size() >= maxOps) {
      seed = seeds.size();
      seeds.emplace_back();
    }
    seeds[seed].push_back(&op);
    for (Value operand : op.getOperands()) {
      Value source = stripViews(operand);
      unsigned &user = soleUser.try_emplace(source, seed).first->second;
      if (user != seed || source != stripReshapes(operand) || !isa<MapOp, ReduceOp>(op))
        user = kSeveral;
    }
  }
  while (!seeds.empty()) {
    SmallVector<Operation *> ops = std::move(seeds.back());
    seeds.pop_back();
    llvm::Expected<Contents> contents = contentsOf(ops, {ops.front()->getResult(0)});
    if (contents) {
      graph.add(std::move(*contents));
      continue;
    }
    std::string reason = llvm::toString(contents.takeError());
    if (ops.size() == 1)
      return gk::emitUnsupported(ops.front()->getLoc()) << "cannot be compiled: " << reason;
    for (Operation *op : ops)
      seeds.push_back({op});
  }
  return success();
}

/// Equal for groups that apply the same functions in the same order.
static std::string formOf(const Group &group) {
  std::string form;
  for (Operation *op : group.computations) {
    auto map = dyn_cast<MapOp>(op);
    form += map ? stringifyMapKind(map.getKind()) : op->getName().getStringRef();
    form += ' ';
  }
  return form;
}

std::vector<Fuser::Pair> Fuser::candidates() {
  llvm::MapVector<std::pair<Group *, Group *>, double> savings;
  llvm::MapVector<Value, SmallVector<Group *, 2>> siblings;
  DenseMap<Value, llvm::StringMap<Group *>> lastOfForm;
  for (Group *group : graph.sorted())
    for (Value input : group->plan.inputs) {
      auto bytes = static_cast<double>(byteCount(input).estimate());
      if (Group *producer = graph.producerOf(input))
        savings[{producer, group}] += 2 * bytes;
      if (elementCount(input).estimate() <= group->plan.points / kMainOperandShare)
        continue;
      Group *alike = nullptr;
      if (graph.readersOf(input).size() > kCrowdOfReaders)
        alike = std::exchange(lastOfForm[input][formOf(*group)], group);
      if (alike)
        savings[{alike, group}] += kWorthOfLikeness * bytes;
      SmallVector<Group *, 2> &earlier = siblings[input];
      for (Group *sibling : ArrayRef(earlier).take_back(kSiblingReach))
        savings[{sibling, group}] += sibling == alike ? 0 : bytes;
      earlier.push_back(group);
    }
  std::vector<std::pair<double, size_t>> order;
  for (auto [number, entry] : llvm::enumerate(savings))
    order.emplace_back(-entry.second, number);
  llvm::sort(order);
  std::vector<Pair> pairs;
  for (auto [saving, number] : order) {
    auto [earlier, later] = (savings.begin() + static_cast<ptrdiff_t>(number))->first;
    pairs.push_back({earlier, later});
  }
  return pairs;
}

SmallVector<Value> Fuser::storedBy(Pair pair) const {
  SmallVector<Value> stored;
  for (Value value : llvm::concat<Value>(pair.earlier->stored, pair.later->stored))
    if (results.contains(value) ||
        llvm::any_of(graph.readersOf(value), [&](Group *reader) { return reader != pair.later; }))
      stored.push_back(value);
  return stored;
}

llvm::Error Fuser::checkOrder(Pair pair) const {
  if (graph.wouldCloseCycle(*pair.earlier, *pair.later))
    return llvm::createStringError("another kernel must run between them");
  if (!early.empty() &&
      !llvm::all_equal(llvm::map_range(storedBy(pair), [&](Value x) { return early.contains(x); })))
    return llvm::createStringError("one is part of a check, which comes before any update");
  return llvm::Error::success();
}

llvm::Expected<Contents> Fuser::merged(Pair pair) const {
  auto [earlier, later] = pair;
  SmallPtrSet<Group *, 8> largeProducers;
  for (Value input : later->plan.inputs)
    if (Group *producer = graph.producerOf(input))
      if (producer->plan.points / kCollectorShrink > later->plan.points)
        largeProducers.insert(producer);
  if (largeProducers.size() >= kCollectorProducers && largeProducers.contains(earlier))
    return llvm::createStringError("it collects from several large kernels, which would then have "
                                   "to wait for each other");
  if (llvm::Error error = checkOrder(pair))
    return error;

  SmallVector<Operation *> computations = earlier->computations;
  llvm::append_range(computations, later->computations);
  llvm::Expected<Contents> contents = contentsOf(std::move(computations), storedBy(pair));
  double apart = earlier->plan.nanoseconds + later->plan.nanoseconds;
  if (contents && !inflatesOperand(*earlier, *later) &&
      contents->plan.nanoseconds > apart * (1 + kCostNoise))
    return llvm::createStringError(llvm::formatv(
        "one {0} kernel would take an estimated {1:f1} us, against {2:f1} us for both",
        contents->plan.scheduler->name, contents->plan.nanoseconds / 1000, apart / 1000));
  return contents;
}

llvm::Expected<Contents> Fuser::staged(Pair pair) const {
  auto [earlier, later] = pair;
  if (llvm::Error error = checkOrder(pair))
    return error;
  if (!reads(*later, *earlier))
    return llvm::createStringError("neither would hand anything to the other");
  Contents contents;
  contents.stored = storedBy(pair);
  for (const Group *group : {earlier, later}) {
    llvm::append_range(contents.stages, group->stages);
    if (group->stages.empty())
      contents.stages.push_back({group->computations, group->stored});
  }
  if (llvm::Error error =
          planStages(target, contents.stages, contents.stored).moveInto(contents.plan))
    return error;
  double apart = earlier->plan.nanoseconds + later->plan.nanoseconds;
  int64_t spared = bytesOf(earlier->stored) + bytesOf(later->stored) - bytesOf(contents.stored);
  bool isWorthTime = spared >= std::min(kHugeBytes, bytesOf(contents.plan.inputs));
  if (contents.plan.nanoseconds > apart * (isWorthTime ? kPriceOfMemory : 1 + kCostNoise))
    return llvm::createStringError(
        llvm::formatv("they would take an estimated {0:f1} us, against {1:f1} us apart",
                      contents.plan.nanoseconds / 1000, apart / 1000));
  return contents;
}

/// Only pairs with a product are tried. The others keep the reason that they have.
void Fuser::mergeIntoStages() {
  auto hasProduct = [](const Group *group) {
    return !group->stages.empty() || group->plan.scheduler->accepts == BodyKind::Contraction;
  };
  if (!target.stageScheduler(BodyKind::Contraction) || llvm::none_of(graph.sorted(), hasProduct))
    return;
  auto reasons = refusals;
  refusals.clear();
  mergeGreedily([&](Pair pair) -> llvm::Expected<Contents> {
    std::string reason = reasons.lookup({pair.earlier->version, pair.later->version});
    if (!hasProduct(pair.earlier) && !hasProduct(pair.later))
      return llvm::createStringError(reason);
    llvm::Expected<Contents> contents = staged(pair);
    if (contents)
      return contents;
    std::string ofStages = llvm::toString(contents.takeError());
    if (reason != ofStages)
      reason += (reason.empty() ? "as stages, " : "; as stages, ") + ofStages;
    return llvm::createStringError(reason);
  });
}

void Fuser::mergeGreedily(llvm::function_ref<llvm::Expected<Contents>(Pair)> combine) {
  for (bool changed = true; std::exchange(changed, false);)
    for (Pair candidate : candidates()) {
      Pair pair = ordered(current(candidate.earlier), current(candidate.later));
      std::pair versions(pair.earlier->version, pair.later->version);
      if (pair.earlier == pair.later || refusals.contains(versions))
        continue;
      llvm::Expected<Contents> contents = combine(pair);
      if (!contents) {
        refusals[versions] = llvm::toString(contents.takeError());
        continue;
      }
      graph.merge(*pair.earlier, *pair.later, std::move(*contents));
      changed = true;
    }
}

/// Lets every reader of `value` compute it from what its producer loads, stores or reduces.
bool Fuser::recompute(Value value) {
  Group *producer = graph.producerOf(value);
  if (!producer || results.contains(value) || !isPointwise(value.getDefiningOp()))
    return false;
  llvm::SmallSetVector<Value, 8> stored(producer->stored.begin(), producer->stored.end());
  stored.remove(value);
  llvm::SmallSetVector<Operation *, 16> slice;
  slice.insert(value.getDefiningOp());
  for (size_t next = 0; next < slice.size(); ++next) // NOLINT(modernize-loop-convert): it grows.
    for (Value operand : slice[next]->getOperands()) {
      Value source = stripViews(operand);
      Operation *op = source.getDefiningOp();
      if (stored.contains(source) || !llvm::is_contained(producer->computations, op))
        continue;
      if (!isPointwise(op))
        stored.insert(source);
      else
        slice.insert(op);
    }

  // Each reader seems to have time to spare for a sine, though all layers of a model have not.
  auto isMathFunction = [](Operation *op) {
    auto map = dyn_cast<MapOp>(op);
    return map && isa<FloatType>(elementOf(map)) && infoOf(map.getKind()).cost >= kMathFunctionCost;
  };
  if (graph.readersOf(value).size() > kMaxReadersOfMath && llvm::any_of(slice, isMathFunction))
    return false;

  // A product keeps what follows it, such as a mask, unless it then stores less.
  if (producer->plan.scheduler->accepts == BodyKind::Contraction &&
      bytesOf(stored.getArrayRef()) >= bytesOf(producer->stored))
    return false;

  SmallVector<std::pair<Group *, Contents>, 2> changes;
  double saving = 0;
  bool inflates = llvm::any_of(graph.readersOf(value), [&](const Group *reader) {
    return inflatesOperand(*producer, *reader);
  });
  auto change = [&](Group *group, SmallVector<Operation *> ops, ArrayRef<Value> kept) {
    llvm::Expected<Contents> contents = contentsOf(std::move(ops), llvm::to_vector(kept));
    if (!contents) {
      llvm::consumeError(contents.takeError());
      return false;
    }
    saving += group->plan.nanoseconds - contents->plan.nanoseconds;
    changes.emplace_back(group, std::move(*contents));
    return true;
  };
  if (!change(producer, producer->computations, stored.getArrayRef()))
    return false;
  for (Group *reader : graph.readersOf(value)) {
    SmallVector<Operation *> ops = reader->computations;
    llvm::append_range(ops, slice);
    if (!change(reader, std::move(ops), reader->stored))
      return false;
  }
  if (saving <= 0 && !inflates)
    return false;
  for (auto &[group, contents] : changes)
    graph.replace(*group, std::move(contents));
  return true;
}

/// Consumers go first, so that a value's readers are final when its turn comes.
bool Fuser::recomputeWhereCheaper() {
  bool changed = false;
  for (Operation &op : llvm::reverse(block))
    if (isComputation(&op))
      changed |= recompute(op.getResult(0));
  return changed;
}

/// Indices that come from no tensor may turn their gathers into plain loads. Until they have joined
/// those, every merge of a gather looks dearer than it is.
void Fuser::recomputeIndices() {
  for (GatherOp gather : block.getOps<GatherOp>()) {
    Value indices = stripViews(gather.getIndices());
    if (Group *producer = graph.producerOf(indices);
        producer && producer->plan.inputs.empty() && !graph.readersOf(indices).empty() &&
        llvm::is_contained(graph.readersOf(indices).front()->computations, gather))
      recompute(indices);
  }
}

LogicalResult Fuser::run(bool merge) {
  if (failed(seed(merge ? kMaxOpsInSeed : 1)))
    return failure();
  if (!merge)
    return success();
  recomputeIndices();
  auto inOneNest = [&](Pair pair) { return merged(pair); };
  mergeGreedily(inOneNest);
  if (recomputeWhereCheaper()) {
    // A path between two groups may have gone while neither of them changed.
    refusals.clear();
    mergeGreedily(inOneNest);
  }
  return success();
}

std::vector<std::pair<Fuser::Pair, std::string>> Fuser::cuts() {
  std::vector<std::pair<Pair, std::string>> all;
  for (Pair pair : candidates()) {
    auto refusal = refusals.find({pair.earlier->version, pair.later->version});
    all.emplace_back(pair, refusal == refusals.end() ? "fusion is switched off" : refusal->second);
  }
  return all;
}

} // namespace opweld
