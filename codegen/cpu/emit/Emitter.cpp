#include "codegen/cpu/emit/Emitter.h"

#include "codegen/common/Elementwise.h"
#include "codegen/common/OpCost.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/vectors/LanePattern.h"
#include "codegen/cpu/vectors/PartVectors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

bool isVector(Value value) { return isa<VectorType>(value.getType()); }

/// Whether counters and offsets fit 32 bits, in which vectors divide and gather much faster.
bool fitsHalfWidth(ArrayRef<Digit> digits) {
  Size count = 1;
  Size span;
  for (const Digit &digit : digits) {
    if (!digit.stride.isConstant())
      return false;
    count *= digit.extent;
    span += digit.extent * std::abs(digit.stride.constant());
  }
  return count.isConstant() && max(count, span).constant() < INT32_MAX - kLongestVector;
}

int64_t maxLanesFor(const Body &body, const CoreTuning &core) {
  int64_t cost = 0;
  SmallVector<Type> loaded;
  for (const Node &node : body.nodes) {
    if (node.as<MapNode>() && node.axes == body.allAxes())
      cost += instructionsOf(body, node);
    if (node.as<LoadNode>() && node.axes == body.allAxes())
      loaded.push_back(node.type);
  }
  bool isNarrow = (body.kind() == BodyKind::Elementwise || body.kind() == BodyKind::Rows) &&
                  !loaded.empty() && llvm::all_of(loaded, llvm::IsaPred<Float16Type, BFloat16Type>);
  int64_t worthwhile = isNarrow ? core.costForLongestNarrowVectors : core.costForLongestVectors;
  return cost < worthwhile ? kLongVector : kLongestVector;
}

/// The pattern of `index` along `axes`, if it holds wherever a vector may start.
std::optional<LanePattern> patternOf(const Emitter &e, const Index &index, const AxisList &axes,
                                     bool isUnaligned) {
  std::optional<LanePattern> pattern = LanePattern::of(e.body, index, axes, e.b.lanes);
  // Products and windows start their vectors where their tiles do.
  isUnaligned |= !e.schedule.depth.empty();
  return pattern && pattern->period() > 1 && isUnaligned ? std::nullopt : pattern;
}

/// 1 for runs of `length` that are long or end on a cache line, and else 0.
Size suitsStreaming(const Size &length, Type element) {
  Size padding = alignUp(length, kCacheLine / byteWidth(element)) - length;
  return max(exceeds(length, kShortestStreamedRow - 1), 1 - min(padding, 1));
}

/// Whether a map or an update may end a run in one of every few vectors.
bool mayStoreShortRuns(const Body &body, const Schedule &schedule) {
  Size length = body.extentOf(schedule.inner);
  return (body.kind() == BodyKind::Elementwise || body.kind() == BodyKind::Update) &&
         !schedule.outer.empty() && schedule.middle.empty() &&
         (!length.isConstant() || length.constant() < 4 * kLanes);
}

} // namespace

Emitter::Emitter(KernelFunction &function, const Stage &stage, const CodeOptions &options)
    : function(function), b(function.b), body(stage.body), schedule(stage.schedule),
      options(options), facts(findFacts(body)) {
  place.values.resize(body.nodes.size());
  place.laneAxes = schedule.inner;
  place.maxLanes = maxLanesFor(body, options.core);
  avoidsMaskedStores = mayStoreShortRuns(body, schedule);
}

Pointer Emitter::buffer(unsigned number, Type element) {
  auto bound = buffers.find(number);
  return bound == buffers.end() ? function.buffer(number, element) : bound->second.as(element);
}

Pointer Emitter::partials(NodeId reduction, Type element) {
  Size offset = Partials(body, schedule).offsets.lookup(reduction);
  return (buffer(body.inputs.size() + body.stores.size(), b.getI8Type()) + size(offset))
      .as(element);
}

void Emitter::forTasks(const Size &count, llvm::function_ref<void(Int)> body) {
  forRange(b, taskRange(), 1, [&](const Int &task) {
    Scope scope(*this);
    body(count == 1 ? 0 : task);
  });
}

std::pair<Int, Int> Emitter::divide(const Int &number, const AxisList &axes, const Size &count) {
  if (axes.empty())
    return {0, number};
  return {number / size(count), number % size(count)};
}

void Emitter::enter(const AxisList &axes, const Int &counter) {
  llvm::erase_if(place.loops, [&](const Loop &loop) { return loop.axes == axes; });
  if (setOf(axes) & setOf(place.vector.axes))
    place.vector = {};
  place.loops.push_back({axes, counter});
  place.bound |= setOf(axes);
}

void Emitter::setLaneAxes(const AxisList &axes, bool isAcrossRows) {
  place.laneAxes = axes;
  place.isAcrossRows = isAcrossRows;
}

void Emitter::forEachLaneAccess(llvm::function_ref<void(const Index &, Type)> visit) const {
  forEachAccess(body, setOf(place.laneAxes), [&](const Index &index, Type element) {
    if (!isTransposed(body, schedule, index) &&
        (!place.isAcrossRows || digitsOf(body, index, place.laneAxes).size() == 1))
      visit(index, element);
  });
}

void Emitter::enterVector(const Int &counter, std::optional<Int> count) {
  place.vector = {place.laneAxes, counter};
  place.laneCount = count.value_or(b.lanes);
  place.mask = count ? firstLanes(b, *count) : Value();
  place.bound |= setOf(place.laneAxes);
}

Value Emitter::loadLanes(const Pointer &from) {
  return place.mask ? loadFirstLanes(b, from, place.laneCount) : from.loadVector();
}

void Emitter::storeLanes(const Pointer &to, Value value) {
  if (place.mask && avoidsMaskedStores && !b.set->hasCheapMasks)
    storeInPieces(b, to, value, place.laneCount);
  else if (place.mask)
    storeFirstLanes(b, to, value, place.laneCount);
  else
    to.store(value);
}

Access Emitter::accessAlong(const Index &index, const AxisList &axes) const {
  Access access = classify(body, index, axes, b.lanes);
  if (access.pattern == Access::Pattern::Scattered)
    if (std::optional<LanePattern> pattern = patternOf(*this, index, axes, place.isUnaligned))
      access.isPiecewise = pattern->period() > 1;
  return access.isPiecewise && place.isUnaligned ? Access{Access::Pattern::Scattered} : access;
}

Int Emitter::offsetAlong(const Index &index, const Loop &loop) {
  SmallVector<Digit, 2> digits = digitsOf(body, index, loop.axes);
  Int offset;
  Size below = 1;
  for (const Digit &digit : digits) {
    if (digit.stride != 0) {
      Int above = loop.counter / size(below);
      offset = offset +
               (&digit == &digits.back() ? above : above % size(digit.extent)) * size(digit.stride);
    }
    below *= digit.extent;
  }
  return offset;
}

/// All of `index` that the lanes share, and with `withVectorLoop` what lane 0 adds.
Int Emitter::scalarOffset(const Index &index, bool withVectorLoop) {
  Int offset = size(index.offset);
  for (const Loop &loop : place.loops)
    offset = offset + offsetAlong(index, loop);
  for (const Index::Term &term : index.nodes)
    if (!(body.nodes[term.id].axes & setOf(place.vector.axes)))
      offset = offset + Int(b, value(term.id)) * size(term.stride);
  return withVectorLoop ? offset + offsetAlong(index, place.vector) : offset;
}

/// The rest of `index`, as a vector of i64. Lanes past the end repeat the last one.
Value Emitter::laneOffsets(const Index &index) {
  SmallVector<Digit, 2> digits = digitsOf(body, index, place.vector.axes);
  Type integer = fitsHalfWidth(digits) ? b.getI32Type() : b.getI64Type();
  auto splatted = [&](const Int &number, Type type) { return splat(b, number, type); };
  Value counters = laneNumbers(b, integer);
  if (place.mask)
    counters = arith::MinSIOp::create(b, counters, splatted(place.laneCount - 1, integer));
  counters = arith::AddIOp::create(b, counters, splatted(place.vector.counter, integer));

  Value offsets = splatted(0, integer);
  for (const Digit &digit : digits) {
    Value coordinate = counters;
    if (&digit != &digits.back()) {
      Value extent = splatted(max(size(digit.extent), 1), integer);
      counters = arith::DivUIOp::create(b, coordinate, extent);
      coordinate = arith::SubIOp::create(b, coordinate, arith::MulIOp::create(b, counters, extent));
    }
    Value step = arith::MulIOp::create(b, coordinate, splatted(size(digit.stride), integer));
    offsets = arith::AddIOp::create(b, offsets, step);
  }
  if (integer != b.getI64Type())
    offsets = arith::ExtSIOp::create(b, b.vectorOf(b.getI64Type()), offsets);
  for (const Index::Term &term : index.nodes)
    if (body.nodes[term.id].axes & setOf(place.vector.axes)) {
      Value stride = splatted(size(term.stride), b.getI64Type());
      offsets =
          arith::AddIOp::create(b, offsets, arith::MulIOp::create(b, vector(term.id), stride));
    }
  return offsets;
}

Value Emitter::emitIndex(const Node &node, const IndexNode &op) {
  Value whole = scalarOffset(op.index, /*withVectorLoop=*/false).get(b);
  bool hasLanes = node.axes & setOf(place.vector.axes);
  if (hasLanes)
    whole = arith::AddIOp::create(b, splat(b, whole), laneOffsets(op.index));
  if (op.part == IndexNode::Part::Whole)
    return whole;
  bool isTest = op.part == IndexNode::Part::InRange;
  Value divisor = max(size(op.divisor), isTest ? 0 : 1).get(b);
  divisor = hasLanes ? splat(b, divisor) : divisor;
  if (isTest)
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, whole, divisor);
  return op.part == IndexNode::Part::Quotient ? Value(arith::DivUIOp::create(b, whole, divisor))
                                              : arith::RemUIOp::create(b, whole, divisor);
}

Pointer Emitter::addressOfLoad(NodeId id) {
  const Node &node = body.nodes[id];
  const LoadNode &load = *node.as<LoadNode>();
  return buffer(load.input, storageType(node.type)) + scalarOffset(load.index, true);
}

Pointer Emitter::addressOfLoad(NodeId id, ArrayRef<Loop> at) {
  Scope scope(*this);
  for (const Loop &loop : at)
    enter(loop.axes, loop.counter);
  return addressOfLoad(id);
}

Pointer Emitter::addressOfStore(unsigned number) {
  const Store &store = body.stores[number];
  return buffer(body.inputs.size() + number, storageType(body.nodes[store.value].type)) +
         scalarOffset(store.index, true);
}

Value Emitter::emitLoad(const Node &node, const LoadNode &op) {
  Access::Pattern pattern = accessAlong(op.index, place.vector.axes).pattern;
  bool isScattered = pattern == Access::Pattern::Scattered;
  Pointer first = buffer(op.input, storageType(node.type)) + scalarOffset(op.index, !isScattered);
  Value guard = op.index.guard ? value(*op.index.guard) : Value();
  if (auto lanes = patternOf(*this, op.index, place.vector.axes, place.isUnaligned);
      lanes && isScattered)
    if (Value loaded =
            lanes->load(b, first + offsetAlong(op.index, place.vector), place.laneCount, guard))
      return emitDecode(b, loaded, node.type);
  if (pattern == Access::Pattern::Uniform) {
    Pointer harmless = function.readable(storageType(node.type));
    return emitDecode(b, (guard ? first.orElse(guard, harmless) : first).load(), node.type);
  }
  // A load with no lanes is slow where its page is not mapped, so it reads scratch memory instead.
  if (guard && !isVector(guard) && !isScattered)
    first = first.orElse(std::exchange(guard, {}), scratch(b.lanes, storageType(node.type)));
  Value mask = guard ? splat(b, guard) : Value();
  if (isScattered)
    return emitDecode(b, first.gather(laneOffsets(op.index), mask), node.type);
  if (!mask)
    return emitDecode(b, loadLanes(first), node.type);
  if (place.mask)
    mask = arith::AndIOp::create(b, mask, place.mask);
  return emitDecode(b, first.loadVector(mask), node.type);
}

Value Emitter::emitFunction(NodeId id) {
  const Node &node = body.nodes[id];
  Values operands = llvm::map_to_vector(node.operands, [&](NodeId from) { return value(from); });
  if (llvm::any_of(operands, isVector))
    for (Value &operand : operands)
      operand = splat(b, operand);
  return emitMap(b, std::get<MapNode>(node.op).kind, operands,
                 body.nodes[node.operands.back()].type, node.type, facts[id]);
}

Value Emitter::value(NodeId id) {
  if (Value known = place.values[id])
    return known;
  const Node &node = body.nodes[id];
  Value result;
  if (const auto *constant = node.as<ConstantNode>())
    result = emitConstant(b, constant->value);
  else if (const auto *index = node.as<IndexNode>())
    result = emitIndex(node, *index);
  else if (const auto *load = node.as<LoadNode>())
    result = emitLoad(node, *load);
  else // The loops define each reduction before anything asks for it.
    result = emitFunction(id);
  return place.values[id] = result;
}

void Emitter::hoist(ArrayRef<NodeId> roots) {
  SmallVector<bool> isNeeded(body.nodes.size());
  for (NodeId root : roots)
    isNeeded[root] = true;
  for (NodeId id = body.nodes.size(); id-- > 0;)
    if (isNeeded[id] && !place.values[id])
      for (NodeId operand : body.nodes[id].operands)
        isNeeded[operand] = true;
  for (auto [id, node] : llvm::enumerate(body.nodes))
    if (isNeeded[id] && !(node.axes & ~place.bound))
      value(id);
}

bool Emitter::mayStream(unsigned number) const {
  const Store &store = body.stores[number];
  Size length = body.extentOf(place.laneAxes);
  int64_t lineElements = kCacheLine / byteWidth(body.nodes[store.value].type);
  // A strip leaves a line half written for as long as it takes to go down all its rows.
  if (neverStreams || (goesDownStrips && lineElements > b.lanes))
    return false;
  return options.streams != 0 && !options.isInPlace[number] &&
         (setOf(store.layout) == body.allAxes() || streamsReducedResults) &&
         accessOf(store.index).pattern == Access::Pattern::Contiguous &&
         suitsStreaming(length, body.nodes[store.value].type) != 0;
}

void Emitter::emitStore(unsigned number, Value stored) {
  const Store &store = body.stores[number];
  if (place.vector.axes.empty())
    return addressOfStore(number).store(stored);
  stored = splat(b, stored);
  if (accessOf(store.index).pattern == Access::Pattern::Scattered) {
    if (auto lanes = patternOf(*this, store.index, place.vector.axes, place.isUnaligned);
        lanes && lanes->store(b, addressOfStore(number), place.laneCount, stored))
      return;
    Pointer first = buffer(body.inputs.size() + number, getElementTypeOrSelf(stored)) +
                    scalarOffset(store.index, /*withVectorLoop=*/false);
    return first.scatter(laneOffsets(store.index), stored, place.mask);
  }
  // A core sends a partly streamed line off when a store to another one comes between its parts,
  // which takes several times as long.
  auto interrupts = [&](unsigned other) { return other != number && mayStream(other); };
  bool isInterrupted = b.lanes * byteWidth(body.nodes[store.value].type) < kCacheLine &&
                       llvm::any_of(body.storesOver(setOf(store.layout)), interrupts);
  if (place.mask || !mayStream(number) || isInterrupted)
    return storeLanes(addressOfStore(number), stored);
  Size length = body.extentOf(place.laneAxes);
  Size suits = suitsStreaming(length, body.nodes[store.value].type);
  addressOfStore(number).stream(stored, size(options.streams * suits));
  function.hasStreamed = true;
}

void Emitter::store(ArrayRef<unsigned> stores) {
  Values stored = llvm::map_to_vector(body.valuesOf(stores), [&](NodeId id) {
    return emitEncode(b, value(id), body.nodes[id].type);
  });
  for (auto [number, value] : llvm::zip(stores, stored))
    emitStore(number, value);
}

} // namespace opweld::codegen::cpu
