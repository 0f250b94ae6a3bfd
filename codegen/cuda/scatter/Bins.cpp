// A histogram. Sums of integers and extremes are exact in any order, so a block reduces a part of a
// line with integer atomics in shared memory. If there are several parts, a second step does the
// same to their bins.

#include "codegen/cuda/scatter/Scatter.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

constexpr int64_t kBatch = 8;
/// A part has at least this many elements for each bin that it writes.
constexpr int64_t kElementsPerBin = 8;
/// A block of the second step takes this many bins, and each thread one of them in several parts.
constexpr int64_t kBinsPerBlock = 8;
constexpr int64_t kPartsAtOnce = kBlockThreads / kBinsPerBlock;
constexpr int64_t kMaxParts = 16 * kPartsAtOnce;

struct Plan {
  Destinations to;
  Size parts, partLength;
  /// The offset of the bins of all parts, as [line, part, row].
  Size partials;
};

class Bins : Scatter {
public:
  Bins(Emitter &e, const Plan &plan)
      : Scatter(e, plan.to), plan(plan), type(sum.partialType()), rows(e.size(to.rows)),
        parts(e.size(plan.parts)) {}

  void reducePart() const;
  void reduceParts() const;

private:
  Value bin(const Int &number) const { return e.advance(e.shared(0), type, number); }
  Value partial(const Int &part, const Int &row) const {
    return e.advance(e.workspace(plan.partials), type, part * rows + row);
  }
  /// The block's threads share the numbers below `count`, and then wait for each other.
  void forAll(const Int &count, llvm::function_ref<void(Int)> body) const {
    forRange(e.b, {e.id(), Int(e.b, e.get(count))}, kBlockThreads, body);
    e.barrier();
  }
  void clear(const Size &count) const;
  void addTo(const Int &number, Value partial) const;

  const Plan &plan;
  Type type;
  Int rows, parts;
};

void Bins::clear(const Size &count) const {
  e.shared(count.isConstant() ? count.constant() * byteWidth(type) : kSharedEntryBytes);
  forAll(e.size(count), [&](const Int &number) {
    Value empty = sum.emptyPartial(0);
    e.store(bin(number), empty);
  });
}

void Bins::addTo(const Int &number, Value partial) const {
  using Kind = LLVM::AtomicBinOp;
  bool isUnsigned = node.type.isUnsignedInteger();
  Kind kind = Kind::add;
  if (op.kind == ReduceKind::Max)
    kind = isUnsigned ? Kind::umax : Kind::max;
  else if (op.kind == ReduceKind::Min)
    kind = isUnsigned ? Kind::umin : Kind::min;
  updateAtomically(e, kind, bin(number), partial);
}

void Bins::reducePart() const {
  clear(to.rows);
  Point line = to.enterLine(e, e.block() / parts);
  Int number = e.block() % parts;
  Int size = e.size(plan.partLength);
  Range part = Range::piece(number, size, e.size(to.length));
  int64_t batch = e.batchFor(line, node.operands, 1, kBatch);
  Int rounds = ceilDiv(part.end - part.begin, batch * kBlockThreads);
  e.repeat(rounds, {}, [&](const Int &round, ValueRange) {
    Int first = part.begin + round * (batch * kBlockThreads);
    first = first + e.id();
    SmallVector<Point, 1> points;
    for (int64_t step = 0; step < batch; ++step) {
      Int position = first + step * kBlockThreads;
      points.push_back(to.enterPosition(e, line, min(position, part.end - 1)));
    }
    e.fetch(points, node.operands);
    for (int64_t step = 0; step < batch; ++step) {
      Int row = toIndex(e, to.rowAt(e, points[step]));
      Value element = sum.lift(sourceAt(points[step]));
      Condition isReal = e.isBelow(first + step * kBlockThreads, part.end);
      e.when(e.both(isReal, e.isBelow(row, rows)), [&] { addTo(row, element); });
    }
    return Values();
  });
  e.barrier();
  forAll(rows, [&](const Int &row) {
    Value value = e.load(bin(row), type);
    e.inForm(isAtMost(plan.parts, 1), [&] { store(line, row, sum.finish(value)); });
    e.inForm(exceeds(plan.parts, 1), [&] { e.store(partial(e.block(), row), value); });
  });
}

void Bins::reduceParts() const {
  clear(kBinsPerBlock);
  Int groups = e.size(ceilDiv(to.rows, kBinsPerBlock));
  Int line = e.block() / groups;
  Int first = e.block() % groups * kBinsPerBlock;
  Int own = e.id() % kBinsPerBlock;
  Int row = first + own;
  row = min(row, rows - 1);
  Value total = sum.emptyPartial(0);
  for (int64_t step = 0; step < parts.known().value_or(kMaxParts); step += kPartsAtOnce) {
    Int part = e.id() / kBinsPerBlock + step;
    Int real = min(part, parts - 1);
    Value more = sum.combine(total, e.load(partial(line * parts + real, row), type));
    total = e.select(e.isBelow(part, parts), more, total);
  }
  addTo(own, total);
  e.barrier();
  forAll(min(rows - first, kBinsPerBlock), [&](const Int &number) {
    Value result = sum.finish(e.load(bin(number), type));
    Point point = to.enterLine(e, line);
    store(point, first + number, result);
  });
}

} // namespace

Size fitsBins(const Destinations &to, const Node &scatter) {
  ReduceKind kind = scatter.as<SerialNode>()->kind;
  bool rounds = kind == ReduceKind::Sum && isa<FloatType>(scatter.type);
  if (rounds || kind == ReduceKind::Prod || !to.columns.empty())
    return 0;
  return isAtMost(to.rows, kSharedEntryBytes / accumulatorBytes(scatter.type));
}

void addBins(Steps &steps, const Destinations &to, const Node &scatter, const Size &isTaken) {
  Size shortest = max(to.rows * kElementsPerBin, kBatch * kBlockThreads);
  Size even = ceilDiv(to.length, ceilDiv(kMaxParts, to.lines));
  Size partLength = alignUp(max(even, shortest), kBatch * kBlockThreads);
  Size parts = ceilDiv(to.length, partLength);
  Size sharedLines = isTaken * to.lines * exceeds(parts, 1);
  Plan plan{to, parts, partLength,
            steps.reserve(sharedLines * parts * to.rows * accumulatorBytes(scatter.type))};
  steps.addBlocks("bins", isTaken * to.lines * parts,
                  [=](Emitter &e) { Bins(e, plan).reducePart(); });
  steps.addBlocks("totals", sharedLines * ceilDiv(to.rows, kBinsPerBlock),
                  [=](Emitter &e) { Bins(e, plan).reduceParts(); });
}

} // namespace opweld::codegen::cuda
