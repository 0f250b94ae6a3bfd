// Addresses and run-time sizes decide at each launch whether vectors can be moved whole. One branch
// chooses for a whole batch of accesses, and the arithmetic is the same code on both paths.

#include "codegen/cuda/GlobalMemory.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cuda/Tuning.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// One load or store, for the lanes of a point.
class Transfer {
public:
  Transfer(Emitter &e, const Point &point, unsigned slot, Type element, const Index &index);

  /// Whether there is a better way than lane by lane, if the launch allows it.
  bool hasFastPath() const { return width > 1 || (stride == 0 && !misfits.empty()); }
  Value load(const Point &point, bool isFast, bool isReadOnly) const;
  void store(const Point &point, Value value, bool isFast) const;

  /// Whether `transfers` can all take their fast path at all of `points`.
  static Condition areFast(Emitter &e, ArrayRef<Transfer> transfers, ArrayRef<Point> points);

  bool mayBeEmpty = false;

private:
  void chooseWidth(const Point &point, ArrayRef<Digit> digits);
  void require(const Size &size, int64_t multiple);
  Values addresses(const Point &point, int64_t count) const;
  Value guardAt(const Point &point) const {
    return index.guard ? point.values[*index.guard] : Value();
  }
  Value loadLane(const Point &point, int64_t lane, Value address, bool isReadOnly) const;
  int64_t alignment() const { return width * byteWidth(element); }

  Emitter &e;
  unsigned slot;
  Type element;
  const Index &index;
  /// From lane to lane, if that is the same throughout a vector.
  std::optional<Size> stride;
  /// Whether `stride` holds only on the fast path.
  bool isIrregular = false;
  /// The elements in one instruction of the fast path.
  int64_t width = 1;
  /// Run-time remainders, which the fast path needs to be 0.
  Shape misfits;
};

Transfer::Transfer(Emitter &e, const Point &point, unsigned slot, Type element, const Index &index)
    : e(e), slot(slot), element(storageType(element)), index(index) {
  for (const Index::Term &term : index.nodes)
    if (e.body.nodes[term.id].axes & setOf(point.vector.axes))
      return;
  SmallVector<Digit, 2> digits = digitsOf(e.body, index, point.vector.axes);
  if (digits.size() > 1 && !digits.front().extent.exactDiv(point.lanes)) {
    if (digits.front().extent.isConstant())
      return;
    require(digits.front().extent, point.lanes);
  }
  stride = digits.empty() ? 0 : digits.front().stride;
  isIrregular =
      !misfits.empty() || (stride != 0 && !e.extent(point.vector.axes).exactDiv(point.lanes));
  if (stride == 1)
    chooseWidth(point, digits);
}

void Transfer::require(const Size &size, int64_t multiple) {
  if (!size.exactDiv(multiple))
    misfits.push_back(size - floorDiv(size, multiple) * multiple);
}

/// Everything else that moves the position must keep it a multiple of the width.
void Transfer::chooseWidth(const Point &point, ArrayRef<Digit> digits) {
  Shape steps{index.offset};
  for (const Digit &digit : digits.drop_front())
    steps.push_back(digit.stride);
  for (const Index::Term &term : index.axes)
    if (!llvm::is_contained(point.vector.axes, term.id))
      steps.push_back(term.stride);
  for (const Index::Term &term : index.nodes)
    steps.push_back(term.stride);

  width = std::min(point.lanes, kVectorBytes / byteWidth(element));
  for (const Size &step : steps)
    if (step.isConstant())
      width = std::gcd(width, step.constant());
  if (Size length = e.extent(point.vector.axes);
      length.isConstant() && length.constant() < point.lanes)
    width = 1;
  for (const Size &step : steps)
    require(step, width);
}

Condition Transfer::areFast(Emitter &e, ArrayRef<Transfer> transfers, ArrayRef<Point> points) {
  Value flaws = e.get(0);
  Shape misfits;
  for (const Transfer &transfer : transfers) {
    Int address(e.b, LLVM::PtrToIntOp::create(e.b, e.indexType, e.buffer(transfer.slot)));
    flaws = arith::OrIOp::create(e.b, flaws, e.get(address % transfer.alignment()));
    for (const Size &misfit : transfer.misfits)
      if (!llvm::is_contained(misfits, misfit))
        misfits.push_back(misfit);
  }
  Size sum = std::accumulate(misfits.begin(), misfits.end(), Size());
  Condition condition = e.isEqual(Int(e.b, flaws) + e.size(sum), 0);
  for (const Point &point : points)
    if (Size length = e.extent(point.vector.axes); !length.exactDiv(point.lanes))
      condition =
          e.both(condition, e.isBelow(point.vector.counter + (point.lanes - 1), e.size(length)));
  for (const Point &point : points)
    for (const Transfer &transfer : transfers)
      if (Value guard = transfer.guardAt(point))
        for (int64_t lane = 0; lane < (isa<VectorType>(guard.getType()) ? point.lanes : 1); ++lane)
          condition = e.both(condition, e.lane(guard, lane));
  return condition;
}

Values Transfer::addresses(const Point &point, int64_t count) const {
  Value start = e.buffer(slot);
  Values all{e.advance(start, element, e.offset(point, index, 0))};
  for (int64_t lane = 1; lane < count; ++lane)
    all.push_back(stride && !isIrregular ? e.advance(all.front(), element, e.size(*stride) * lane)
                                         : e.advance(start, element, e.offset(point, index, lane)));
  return all;
}

/// Where the guard fails it reads the first element instead, unless there may be none.
Value Transfer::loadLane(const Point &point, int64_t lane, Value address, bool isReadOnly) const {
  Condition isValid = index.guard ? e.lane(guardAt(point), lane) : Condition();
  if (!mayBeEmpty)
    return e.load(e.select(isValid, address, e.buffer(slot)), element, 0, isReadOnly);
  auto read = [&] { return Values{e.load(address, element, 0, isReadOnly)}; };
  auto skip = [&] { return Values{arith::ConstantOp::create(e.b, e.b.getZeroAttr(element))}; };
  return e.branch(isValid, read, skip).front();
}

Value Transfer::load(const Point &point, bool isFast, bool isReadOnly) const {
  if (isFast && width > 1)
    return e.load(addresses(point, 1).front(), VectorType::get(point.lanes, element), alignment(),
                  isReadOnly);
  bool guardVaries = index.guard && isa<VectorType>(guardAt(point).getType());
  bool isUniform = stride == 0 && (isFast || (!isIrregular && !guardVaries));
  Values lanes = addresses(point, isUniform ? 1 : point.lanes);
  for (auto [number, lane] : llvm::enumerate(lanes))
    lane = loadLane(point, int64_t(number), lane, isReadOnly);
  return isFast ? e.splat(point, lanes.front()) : e.fromLanes(lanes);
}

/// Lanes past the end store the last element again.
void Transfer::store(const Point &point, Value value, bool isFast) const {
  if (isFast)
    return e.store(addresses(point, 1).front(), value, alignment());
  for (auto [lane, address] : llvm::enumerate(addresses(point, point.lanes)))
    e.store(address, e.lane(value, int64_t(lane)));
}

} // namespace

void emitLoads(Emitter &e, MutableArrayRef<Point> points, ArrayRef<NodeId> loads) {
  SmallVector<Transfer> transfers;
  SmallVector<NodeId> ids;
  auto isReadOnly = [&](NodeId id) { return !e.isUpdated(e.body.nodes[id].as<LoadNode>()->input); };
  for (NodeId id : loads) {
    const Node &node = e.body.nodes[id];
    const LoadNode &load = *node.as<LoadNode>();
    Transfer transfer(e, points.front(), e.slotOfInput(load.input), node.type, load.index);
    transfer.mayBeEmpty = !(elementCount(e.body.inputs[load.input]) - 1).isNonNegative();
    if (transfer.hasFastPath()) {
      transfers.push_back(transfer);
      ids.push_back(id);
      continue;
    }
    for (Point &point : points)
      point.fetched[id] = transfer.load(point, /*isFast=*/false, isReadOnly(id));
  }
  if (transfers.empty())
    return;

  auto path = [&](bool isFast) {
    Values values;
    for (const Point &point : points)
      for (auto [transfer, id] : llvm::zip(transfers, ids))
        values.push_back(transfer.load(point, isFast, isReadOnly(id)));
    return values;
  };
  Values values = e.branch(
      Transfer::areFast(e, transfers, points), [&] { return path(true); },
      [&] { return path(false); });
  const Value *next = values.begin();
  for (Point &point : points)
    for (NodeId id : ids)
      point.fetched[id] = *next++;
}

void emitStores(Emitter &e, const Point &point, ArrayRef<unsigned> stores, ValueRange values) {
  if (stores.empty())
    return;
  e.when(point.isReal, [&] {
    SmallVector<Transfer> transfers;
    Values stored;
    for (auto [number, value] : llvm::zip(stores, values)) {
      const Store &store = e.body.stores[number];
      Transfer transfer(e, point, e.slotOfStore(number), e.body.nodes[store.value].type,
                        store.index);
      if (transfer.hasFastPath()) {
        transfers.push_back(transfer);
        stored.push_back(value);
      } else {
        transfer.store(point, value, /*isFast=*/false);
      }
    }
    auto path = [&](bool isFast) {
      for (auto [transfer, value] : llvm::zip(transfers, stored))
        transfer.store(point, value, isFast);
      return Values();
    };
    if (!transfers.empty())
      e.branch(
          Transfer::areFast(e, transfers, point), [&] { return path(true); },
          [&] { return path(false); });
  });
}

} // namespace opweld::codegen::cuda
