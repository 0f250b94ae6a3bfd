#include "codegen/cuda/Emitter.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cuda/GlobalMemory.h"
#include "codegen/cuda/Scheduler.h"
#include "codegen/cuda/Tuning.h"
#include "ir/Graph.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

static bool isVector(Value value) { return isa<VectorType>(value.getType()); }

Emitter::Emitter(Step &step, IntegerType indexType, const Stage &stage, const BufferSlots &slots)
    : Thread(step, indexType), body(stage.body), schedule(stage.schedule),
      partials(stage.body, stage.schedule), slots(slots) {}

Point Emitter::origin() const {
  Point point;
  point.values.resize(body.nodes.size());
  return point;
}

Point Emitter::enter(Point point, const AxisList &axes, const Int &counter, const Size &reach,
                     int64_t lanes) {
  Size end = alignUp(extent(axes), lanes);
  Int clamped = counter;
  point.isInside = {};
  if (!(end - reach).isNonNegative()) {
    point.isInside = isBelow(counter, size(end));
    point.isReal = both(point.isReal, point.isInside);
    clamped = min(counter, size(end) - lanes);
  }
  if (lanes > 1) {
    point.vector = {axes, clamped};
    point.lanes = lanes;
  } else {
    point.loops.push_back({axes, clamped});
  }
  point.bound |= setOf(axes);
  return point;
}

Size Emitter::forEachPoint(const AxisList &axes, llvm::function_ref<void(Point &)> body) {
  return forEachThread(extent(axes), [&](const Int &thread) {
    Point point = enter(origin(), axes, thread, extent(axes));
    body(point);
  });
}

Condition Emitter::lanesInside(const Point &point) {
  Size length = extent(point.vector.axes);
  if (length.exactDiv(point.lanes))
    return point.isInside;
  Values lanes;
  for (int64_t number = 0; number < point.lanes; ++number) {
    Condition inside = both(point.isInside, isBelow(point.vector.counter + number, size(length)));
    lanes.push_back(inside ? inside : Int(1).get(b, b.getI1Type()));
  }
  return fromLanes(lanes);
}

Value Emitter::splat(const Point &point, Value value) {
  if (point.lanes == 1 || isVector(value))
    return value;
  return b.createOrFold<vector::BroadcastOp>(VectorType::get(point.lanes, value.getType()), value);
}

Value Emitter::lane(Value value, int64_t number) {
  if (!isVector(value))
    return value;
  return LLVM::ExtractElementOp::create(b, value, Int(number).get(b));
}

Value Emitter::fromLanes(ValueRange lanes) {
  if (lanes.size() == 1)
    return lanes.front();
  Value all = LLVM::PoisonOp::create(b, VectorType::get(std::ssize(lanes), lanes[0].getType()));
  for (auto [number, value] : llvm::enumerate(lanes))
    all = LLVM::InsertElementOp::create(b, all, value, Int(int64_t(number)).get(b));
  return all;
}

Int Emitter::offsetAlong(const Index &index, const AxisList &axes, Int counter) {
  SmallVector<Digit, 2> digits = digitsOf(body, index, axes);
  Int offset;
  for (const Digit &digit : digits) {
    Int coordinate = counter;
    if (&digit != &digits.back()) {
      counter = coordinate / size(digit.extent);
      coordinate = coordinate - counter * size(digit.extent);
    }
    offset = offset + coordinate * size(digit.stride);
  }
  return offset;
}

Int Emitter::offset(const Point &point, const Index &index, int64_t number) {
  Int offset = size(index.offset);
  for (const Point::Loop &loop : point.loops)
    offset = offset + offsetAlong(index, loop.axes, loop.counter);
  for (const Index::Term &term : index.nodes)
    offset = offset +
             Int(b, resize(b, lane(point.values[term.id], number), indexType)) * size(term.stride);
  Int counter = point.vector.counter + number;
  if (Size length = extent(point.vector.axes); number > 0 && !length.exactDiv(point.lanes))
    counter = min(counter, size(length) - 1);
  return offset + offsetAlong(index, point.vector.axes, counter);
}

Value Emitter::emitIndexLane(const Point &point, const IndexNode &op, int64_t number) {
  using enum IndexNode::Part;
  Type wide = b.getI64Type();
  if (op.part == Quotient || op.part == Remainder) {
    Int whole = offset(point, op.index, number);
    Int divisor = size(op.divisor);
    return resize(b, get(op.part == Quotient ? whole / divisor : whole % divisor), wide);
  }
  // A node may be a loaded index of any magnitude, which a test must see whole.
  Int whole(b, resize(b, get(offset(point, {op.index.offset, op.index.axes}, number)), wide));
  auto widen = [&](const Int &x) { return x.known() ? x : Int(b, resize(b, get(x), wide)); };
  for (const Index::Term &term : op.index.nodes)
    whole = whole + Int(b, lane(point.values[term.id], number)) * widen(size(term.stride));
  if (op.part == Whole)
    return whole.get(b);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, whole.get(b),
                               max(widen(size(op.divisor)), 0).get(b));
}

Value Emitter::emitIndex(Point &point, const Node &node, const IndexNode &op) {
  int64_t count = node.axes & setOf(point.vector.axes) ? point.lanes : 1;
  Values lanes;
  for (int64_t number = 0; number < count; ++number)
    lanes.push_back(emitIndexLane(point, op, number));
  return fromLanes(lanes);
}

Value Emitter::emitLoad(Point &point, NodeId id) {
  if (!point.fetched.contains(id))
    emitLoads(*this, point, id);
  return emitDecode(b, point.fetched.lookup(id), body.nodes[id].type);
}

Value Emitter::emitFunction(Point &point, const Node &node, MapKind kind) {
  Values operands = llvm::map_to_vector(node.operands, [&](NodeId id) { return point.values[id]; });
  if (llvm::any_of(operands, isVector))
    for (Value &operand : operands)
      operand = splat(point, operand);
  return emitMap(b, kind, operands, body.nodes[node.operands.back()].type, node.type);
}

Value Emitter::value(Point &point, NodeId id) {
  if (Value known = point.values[id])
    return known;
  const Node &node = body.nodes[id];
  for (NodeId operand : node.operands)
    value(point, operand);
  Value result;
  if (const auto *constant = node.as<ConstantNode>())
    result = emitConstant(b, constant->value);
  else if (const auto *index = node.as<IndexNode>())
    result = emitIndex(point, node, *index);
  else if (node.as<LoadNode>())
    result = emitLoad(point, id);
  else // The schedules define each reduction before anything asks for it.
    result = emitFunction(point, node, std::get<MapNode>(node.op).kind);
  return point.values[id] = result;
}

SmallVector<NodeId> Emitter::missing(const Point &point, ArrayRef<NodeId> roots) const {
  SmallVector<bool> isNeeded(body.nodes.size());
  for (NodeId root : roots)
    isNeeded[root] = true;
  SmallVector<NodeId> nodes;
  for (NodeId id = body.nodes.size(); id-- > 0;)
    if (isNeeded[id] && !point.values[id]) {
      nodes.push_back(id);
      for (NodeId operand : body.nodes[id].operands)
        isNeeded[operand] = true;
    }
  std::ranges::reverse(nodes);
  return nodes;
}

/// A load that needs other nodes waits for `value`.
void Emitter::fetch(MutableArrayRef<Point> points, ArrayRef<NodeId> roots) {
  const Point &first = points.front();
  emitLoads(*this, points, llvm::filter_to_vector(missing(first, roots), [&](NodeId id) {
    const Node &node = body.nodes[id];
    return node.as<LoadNode>() && node.operands.empty() && !(node.axes & ~first.bound) &&
           !first.fetched.contains(id);
  }));
}

void Emitter::hoist(Point &point, ArrayRef<NodeId> roots) {
  fetch(point, roots);
  for (NodeId id : missing(point, roots))
    if (!(body.nodes[id].axes & ~point.bound))
      value(point, id);
}

Values Emitter::encode(Point &point, ArrayRef<unsigned> stores) {
  fetch(point, body.valuesOf(stores));
  return llvm::map_to_vector(body.valuesOf(stores), [&](NodeId id) {
    return splat(point, emitEncode(b, value(point, id), body.nodes[id].type));
  });
}

void Emitter::storeAt(Point &point, ArrayRef<unsigned> stores) {
  emitStores(*this, point, stores, encode(point, stores));
}

void Emitter::storeShared(Point &point, ArrayRef<unsigned> stores, const Int &rank) {
  // The other threads may still have to read what an update in place overwrites.
  auto isInPlace = [&](unsigned number) { return llvm::count(slots, slotOfStore(number)) > 1; };
  if (!rank.is(0) && llvm::any_of(stores, isInPlace))
    barrier();
  if (stores.empty())
    return;
  Point own = point;
  when(both(std::exchange(own.isReal, {}), isEqual(rank, 0)), [&] { storeAt(own, stores); });
}

Value Emitter::partial(NodeId reduction, Type element, const Int &position) {
  return advance(workspace(partials.offsets.at(reduction)), element, position);
}

int64_t lanesFor(const Body &body, const Schedule &schedule, const AxisList &axes,
                 int64_t maxLanes) {
  int64_t narrowest = kVectorBytes;
  int64_t widest = 1;
  forEachAccess(body, setOf(axes), [&](const Index &index, Type element) {
    if (index.strideOf(axes.back()) != 1 && !isTransposed(body, schedule, index))
      return;
    narrowest = std::min(narrowest, byteWidth(element));
    widest = std::max(widest, byteWidth(element));
  });
  if (Size length = body.extentOf(axes); length.isConstant() && length != 0)
    maxLanes = std::min<int64_t>(maxLanes, llvm::PowerOf2Ceil(length.constant()));
  return std::min({kVectorBytes / narrowest, kSectorBytes / widest, maxLanes});
}

int64_t costOf(const Body &body, ArrayRef<NodeId> nodes) {
  int64_t cost = 0;
  for (NodeId id : nodes) {
    const auto *map = body.nodes[id].as<MapNode>();
    cost += map ? instructionsOf(body, body.nodes[id]) : 2;
  }
  return cost;
}

int64_t Emitter::batchFor(const Point &point, ArrayRef<NodeId> roots, int64_t lanes,
                          int64_t maxSteps) const {
  SmallVector<NodeId> nodes = missing(point, roots);
  int64_t bytes = 0;
  for (NodeId id : nodes)
    bytes += body.nodes[id].as<LoadNode>() ? lanes * byteWidth(body.nodes[id].type) : 0;
  // Wide offsets take twice the registers.
  int64_t batch = indexType.isInteger(64) ? (maxSteps + 1) / 2 : maxSteps;
  while (batch > 1 && (batch * bytes > 4 * kBatchRegisters ||
                       batch * lanes * costOf(body, nodes) > kBatchInstructions))
    batch /= 2;
  return batch;
}

std::optional<Size> largestIndex(const GpuScheduler &scheduler, const Body &body,
                                 const Schedule &loops) {
  // The loops do not tell how large the target is.
  if (body.kind() == BodyKind::Update)
    return std::nullopt;
  Shape bounds;
  auto magnitude = [](const Size &size) {
    return size.isNonNegative() ? size : max(size, 0 - size);
  };
  auto note = [&](const Size &size) {
    if (!llvm::is_contained(bounds, size))
      bounds.push_back(size);
  };
  auto noteSpan = [&](const Index &index) {
    Size span = magnitude(index.offset);
    for (const Index::Term &term : index.axes)
      span += body.extents[term.id] * magnitude(term.stride);
    note(span);
    for (const Index::Term &term : index.nodes)
      note(magnitude(term.stride));
  };
  for (const Node &node : body.nodes) {
    if (const auto *index = node.as<IndexNode>()) {
      noteSpan(index->index);
      note(magnitude(index->divisor));
    }
    const auto *load = node.as<LoadNode>();
    if (load)
      noteSpan(load->index);
    if (!load || load->index.nodes.empty())
      continue;
    // Whatever the nodes add, the position lies inside the tensor.
    if (stridesOf(body.inputs[load->input]))
      return std::nullopt;
    note(elementCount(body.inputs[load->input]));
  }
  // A short row is padded to a whole vector. A contraction's depth has a counter of its own.
  Size length = body.extentOf(loops.inner);
  note((loops.inner.empty() ? length : alignUp(length, kMaxLanes)) * scheduler.threadsPerPoint() *
       body.extentOf(body.allAxes() & ~setOf(loops.inner) & ~setOf(loops.depth)));
  note(body.extentOf(loops.depth));
  Size largest = scheduler.workspaceBytes(body, loops);
  for (const Size &bound : bounds)
    largest = max(largest, bound);
  return largest;
}

bool fitsNarrowIndices(const Stage &stage) {
  std::optional<Size> largest = largestIndex(schedulerOf(stage), stage.body, stage.schedule);
  return largest && largest->isConstant() && largest->constant() <= kMaxNarrowIndex;
}

} // namespace opweld::codegen::cuda
