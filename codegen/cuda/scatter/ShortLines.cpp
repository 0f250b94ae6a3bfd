// Where each element has an index of its own and a line fits shared memory, the block that sorts a
// line also sums its segments there. A thread takes each slot at which a segment starts. In a long
// segment, the sum of each block of 64 first replaces that block's first element.

#include "codegen/cuda/scatter/Scatter.h"
#include "ir/SumOrder.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// A slot of a sorted line, with the row that it holds.
class Slot : public Scatter {
public:
  Slot(Emitter &e, const Destinations &to, const EntryArray &entries, Lanes slot)
      : Scatter(e, to), entries(entries), length(toWord(e, e.size(to.length))), line(slot / length),
        base(line * length), own(slot - base), row(entries.key(slot)),
        isKept(row < toWord(e, e.size(to.rows)).to(row.element())) {}

  void sumBlockIfLong() const;
  void storeIfFirst(const Int &firstLine) const;

private:
  /// Whether `place` is in the same segment. It may lie outside the line.
  Lanes shares(Lanes place) const {
    Lanes isInLine = place < length;
    return isInLine & (entries.key(base + select(isInLine, place, own)) == row);
  }
  Value elementAt(Lanes place) const { return fromPayload(entries.payload(base + place)); }
  Value fold(Value start, Lanes first, int64_t stride, int64_t most,
             llvm::function_ref<Value(Value, Lanes)> add) const;
  Value sumBlock() const;
  Value sumTree() const;

  const EntryArray &entries;
  Lanes length, line, base, own, row, isKept;
};

/// Goes through up to `most` places of the segment.
Value Slot::fold(Value start, Lanes first, int64_t stride, int64_t most,
                 llvm::function_ref<Value(Value, Lanes)> add) const {
  Lanes end = first + stride * most;
  auto goesOn = [&](const LanesList &state) {
    Lanes isBeforeEnd = state[0] < end;
    return isBeforeEnd & shares(state[0]);
  };
  auto step = [&](const LanesList &state) {
    return LanesList{state[0] + stride, state[1].with(add(state[1].value(), state[0]))};
  };
  return repeatWhile({first, Lanes(e.b, start)}, goesOn, step)[1].value();
}

Value Slot::sumBlock() const {
  return fold(identity(), own, 1, kRowsPerBlock,
              [&](Value block, Lanes place) { return add(block, elementAt(place)); });
}

Value Slot::sumTree() const {
  constexpr int64_t kNodeSpan = kRowsPerBlock * kChildrenPerNode;
  static_assert(kSharedEntryBytes / 8 <= kNodeSpan * kChildrenPerNode);
  Value empty = sum.toTotal(sum.emptyPartial(0));
  auto addBlock = [&](Value total, Lanes place) {
    return sum.combine(total, sum.toTotal(sum.lift(elementAt(place))));
  };
  auto addNode = [&](Value total, Lanes place) {
    return sum.combine(total, fold(empty, place, kRowsPerBlock, kChildrenPerNode, addBlock));
  };
  return sum.finish(fold(empty, own, kNodeSpan, kChildrenPerNode, addNode));
}

void Slot::sumBlockIfLong() const {
  Lanes hasEarlier = shares(own - kRowsPerBlock);
  e.when((isKept & (hasEarlier | shares(own + kRowsPerBlock))).value(), [&] {
    auto isOpen = [](const LanesList &range) { return range[0] < range[1]; };
    auto halve = [&](const LanesList &range) {
      Lanes probe = (range[0] + range[1]) >> 1;
      Lanes isBefore = entries.key(base + probe) < row;
      return LanesList{select(isBefore, probe + 1, range[0]), select(isBefore, range[1], probe)};
    };
    Lanes first = repeatWhile({own.integer(0), own}, isOpen, halve).front();
    e.when((((own - first) & (kRowsPerBlock - 1)) == 0).value(),
           [&] { entries.storePayload(base + own, toPayload(sumBlock())); });
  });
}

void Slot::storeIfFirst(const Int &firstLine) const {
  e.when((isKept & ~shares(own - 1)).value(), [&] {
    Values result = e.branch(
        shares(own + kRowsPerBlock).value(), [&] { return Values{sumTree()}; },
        [&] { return Values{sumBlock()}; });
    Point point = to.enterLine(e, firstLine + toIndex(e, line));
    store(point, toIndex(e, row), result.front());
  });
}

void finish(Emitter &e, const Destinations &to, const SortedBlock &block) {
  auto forAll = [&](Lanes count, llvm::function_ref<void(Lanes)> body) {
    Range own{Int(e.b, toWord(e, e.id()).value()), Int(e.b, count.value())};
    forRange(e.b, own, kBlockThreads, [&](const Int &number) { body(count.with(e.get(number))); });
  };
  Lanes slots = block.lines * toWord(e, e.size(to.length));
  forAll(slots, [&](Lanes slot) { Slot(e, to, block.entries, slot).sumBlockIfLong(); });
  // Results that the block has just filled are still in the cache when it replaces them.
  e.inForm(1 - isSparse(to), [&] {
    Scatter scatter(e, to);
    Lanes rows = toWord(e, e.size(to.rows));
    forAll(block.lines * rows, [&](Lanes result) {
      Lanes line = result / rows;
      Point point = to.enterLine(e, block.firstLine + toIndex(e, line));
      Int row = toIndex(e, result - line * rows);
      scatter.store(point, row, scatter.identity());
    });
  });
  e.barrier();
  forAll(slots,
         [&](Lanes slot) { Slot(e, to, block.entries, slot).storeIfFirst(block.firstLine); });
  e.barrier();
}

} // namespace

Size fitsBlock(const Destinations &to, const Node &scatter) {
  return to.columns.empty() ? sortOfScatter(to, scatter, 1).fitsBlock() : 0;
}

void addShortLines(Steps &steps, const Destinations &to, const Node &scatter, const Size &isTaken) {
  Sort sort = sortOfScatter(to, scatter, isTaken);
  sort.finishInBlock = [to](Emitter &e, const SortedBlock &block) { finish(e, to, block); };
  addBlockSort(steps, sort, 0);
}

} // namespace opweld::codegen::cuda
