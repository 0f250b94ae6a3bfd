// A scatter by a stable sort, which keeps the source's order within each row's segment. A table
// notes the segments, and a thread sums one for a vector of the results.
//
// A segment of more than one block is summed level by level, with a thread for each block or node
// of the tree in `ir/SumOrder.h`. One that spans s slots gets a *cell* by where it starts. Among
// the segments longer than s, only two of them can start in any s slots: one that continues a
// segment, which then has the first of these slots, and one that begins a segment, which then has
// the last.

#include "codegen/cuda/scatter/Scatter.h"
#include "ir/SumOrder.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

constexpr int64_t kBatch = 8;
constexpr int64_t kSegmentBytes = 8;
constexpr int64_t kCellBytes = 8;

/// Where the steps keep what.
struct Plan {
  /// Of the tree: the logarithm of the slots that a cell spans, and the number of its first cell.
  struct Level {
    int64_t shift = 0;
    Size firstCell;
  };

  bool carriesValues() const { return to.columns.empty(); }

  Destinations to;
  Size isTaken;
  int64_t entryBytes = 0;
  SmallVector<Level, 1> levels;
  /// Offsets of the entries, of the segments, and of [cell, line, column].
  Size sorted, segments, cells;
};

/// A `Plan::Level` in a thread.
struct Level {
  Int shift, firstCell;
};

/// What a thread does at its place.
class Segments : Scatter {
public:
  Segments(Emitter &e, const Plan &plan, const Destinations::Place &place)
      : Scatter(e, plan.to), plan(plan), place(place) {}

  void clearSegment() const;
  void noteSegment() const;
  /// Without a level `below`, the cell is a block's.
  void sumCell(const Level &level, const std::optional<Level> &below) const;
  void finishRow() const { finish(place.item); }
  void finishIfFirst() const;

private:
  SortedLine line() const { return {e, to, place.line, plan.sorted, plan.entryBytes}; }
  WordArray boundsOf(const Int &row) const;
  Range segmentOf(const Int &row) const;
  Value cellAt(const Level &level, const Int &number, Type total) const;
  Int shifted(const Int &number, const Int &shift, bool isUp) const;
  Values elementsAt(ArrayRef<Int> slots) const;
  Value sumBlock(const Range &slots) const;
  Value sumNode(const Range &segment, const Range &slots, const Level &below) const;
  Value sumSegment(const Range &segment) const;
  void finish(const Int &row) const { store(place.point, row, sumSegment(segmentOf(row))); }

  const Plan &plan;
  Destinations::Place place;
};

/// Combines `count` terms in order, and loads up to `batch` of them at once.
Value fold(Emitter &e, const Int &count, int64_t batch, Value start,
           llvm::function_ref<Values(ArrayRef<Int>)> terms,
           llvm::function_ref<Value(Value, Value)> combine) {
  Int done;
  for (int64_t size : batch > 1 ? SmallVector<int64_t>{batch, 1} : SmallVector<int64_t>{1}) {
    Int batches = (count - done) / size;
    start =
        e.repeat(batches, start, [&](const Int &number, ValueRange before) {
           SmallVector<Int> numbers;
           for (int64_t step = 0; step < size; ++step)
             numbers.push_back(done + number * size + step);
           Values loaded = terms(numbers);
           return Values{std::accumulate(loaded.begin(), loaded.end(), before.front(), combine)};
         }).front();
    done = batches * size;
  }
  return start;
}

WordArray Segments::boundsOf(const Int &row) const {
  // In the order of the results.
  Int inner = e.size(to.inner);
  Int offset = (place.line / inner * e.size(to.rows) + row) * inner;
  offset = (offset + place.line % inner) * kSegmentBytes;
  return {e, e.advance(e.workspace(plan.segments), e.b.getI8Type(), offset)};
}

Range Segments::segmentOf(const Int &row) const {
  Entry bounds = EntryArray{e, boundsOf(row).start, kSegmentBytes}.load(0);
  return {toIndex(e, bounds.key), toIndex(e, bounds.payload)};
}

void Segments::clearSegment() const {
  Lanes zero = toWord(e, 0);
  EntryArray{e, boundsOf(place.item).start, kSegmentBytes}.store(0, {zero, zero});
}

void Segments::noteSegment() const {
  const Int &slot = place.item;
  SortedLine entries = line();
  Lanes row = entries[slot].key;
  WordArray bounds = boundsOf(toIndex(e, row));
  Condition begins = entries.begins(slot, row);
  Condition ends = entries.ends(slot, row);
  e.when(begins, [&] { bounds.store(0, toWord(e, slot)); });
  e.when(ends, [&] { bounds.store(1, toWord(e, slot + 1)); });
}

Values Segments::elementsAt(ArrayRef<Int> slots) const {
  SortedLine entries = line();
  auto payloads = llvm::map_to_vector<3>(slots, [&](Int slot) { return entries[slot].payload; });
  if (plan.carriesValues())
    return llvm::map_to_vector(payloads, [&](Lanes bits) { return fromPayload(bits); });
  auto points = llvm::map_to_vector<1>(payloads, [&](Lanes position) {
    return to.enterPosition(e, place.point, toIndex(e, position));
  });
  e.fetch(points, node.operands[0]);
  return llvm::map_to_vector(points, [&](Point &point) { return sourceAt(point); });
}

Value Segments::sumBlock(const Range &slots) const {
  int64_t batch =
      plan.carriesValues() ? kBatch : e.batchFor(place.point, node.operands[0], to.lanes, kBatch);
  auto terms = [&](ArrayRef<Int> numbers) {
    return elementsAt(
        llvm::map_to_vector(numbers, [&](Int number) { return slots.begin + number; }));
  };
  return fold(e, slots.end - slots.begin, batch, identity(), terms,
              [&](Value block, Value element) { return add(block, element); });
}

Int Segments::shifted(const Int &number, const Int &shift, bool isUp) const {
  Lanes bits(e.b, e.get(number));
  Lanes count = bits.with(e.get(shift));
  return {e.b, (isUp ? bits << count : bits >> count).value()};
}

Value Segments::cellAt(const Level &level, const Int &number, Type total) const {
  Int offset = (level.firstCell + number) * e.size(to.lines) + place.line;
  offset = offset * e.size(to.vectors * to.lanes) + place.column;
  return e.advance(e.workspace(plan.cells), getElementTypeOrSelf(total), offset);
}

int64_t alignmentOf(Type total, int64_t lanes) {
  return std::min(kVectorBytes, lanes * byteWidth(getElementTypeOrSelf(total)));
}

Value Segments::sumNode(const Range &segment, const Range &slots, const Level &below) const {
  Value empty = sum.toTotal(sum.emptyPartial(lanes));
  Type total = empty.getType();
  auto terms = [&](ArrayRef<Int> numbers) {
    return llvm::map_to_vector(numbers, [&](const Int &child) {
      Int start = slots.begin + shifted(child, below.shift, /*isUp=*/true);
      Int begins = 1 - min(start - segment.begin, 1);
      Int cell = 2 * shifted(start, below.shift, /*isUp=*/false) + begins;
      return e.load(cellAt(below, cell, total), total, alignmentOf(total, to.lanes));
    });
  };
  Int children = shifted(slots.end - slots.begin - 1, below.shift, /*isUp=*/false) + 1;
  return fold(e, children, std::max<int64_t>(kBatch / to.lanes, 2), empty, terms,
              [&](Value x, Value y) { return sum.combine(x, y); });
}

void Segments::sumCell(const Level &level, const std::optional<Level> &below) const {
  Int span = shifted(1, level.shift, /*isUp=*/true);
  Int first = place.item / 2 * span;
  Int begins = place.item % 2;
  SortedLine entries = line();
  Int known = begins * min(span - 1, e.size(to.length - 1) - first);
  Lanes row = entries[first + known].key;
  e.when(entries.isKept(row), [&] {
    Range segment = segmentOf(toIndex(e, row));
    // Where the segment's part starts within these slots, counted from the first of them.
    Int start(e.b, (Lanes(e.b, e.get(segment.begin)) & Lanes(e.b, e.get(span - 1))).value());
    start = first + start;
    Condition isLong = e.isBelow(span, segment.end - segment.begin);
    Condition isOwn = e.isEqual(1 - min(start - segment.begin, 1), begins);
    Condition exists = e.isBelow(start, segment.end);
    e.when(e.both(e.both(isLong, isOwn), exists), [&] {
      Range slots{start, start + min(span, segment.end - start)};
      Value total =
          below ? sumNode(segment, slots, *below) : sum.toTotal(sum.lift(sumBlock(slots)));
      e.store(cellAt(level, place.item, total.getType()), total,
              alignmentOf(total.getType(), to.lanes));
    });
  });
}

/// The root is the node above the highest level on which the segment has several cells.
Value Segments::sumSegment(const Range &segment) const {
  if (plan.levels.empty())
    return sumBlock(segment);
  Int count = segment.end - segment.begin;
  auto root = [&] {
    Level top{plan.levels.front().shift, 0};
    for (const Plan::Level &level : llvm::drop_begin(plan.levels)) {
      Condition isAbove = e.isBelow(int64_t(1) << level.shift, count);
      auto raise = [&](Int &known, const Int &higher) {
        Value chosen = e.get(higher);
        known = Int(e.b, e.select(isAbove, chosen, e.get(known)));
      };
      raise(top.shift, level.shift);
      raise(top.firstCell, e.size(level.firstCell));
    }
    return Values{sum.finish(sumNode(segment, segment, top))};
  };
  return e.branch(e.isBelow(kRowsPerBlock, count), root, [&] { return Values{sumBlock(segment)}; })
      .front();
}

void Segments::finishIfFirst() const {
  SortedLine entries = line();
  Lanes row = entries[place.item].key;
  e.when(entries.begins(place.item, row), [&] { finish(toIndex(e, row)); });
}

Size cellsOf(const Destinations &to, int64_t shift) {
  int64_t span = int64_t(1) << shift;
  return exceeds(to.length, span) * 2 * ceilDiv(to.length, span);
}

void addTree(Steps &steps, const Plan &plan) {
  for (size_t number = 0; number < plan.levels.size(); ++number) {
    Size cells = cellsOf(plan.to, plan.levels[number].shift);
    Size threads = plan.isTaken * plan.to.threadsFor(cells);
    steps.addBlocks(
        number == 0 ? "blocks" : "nodes", ceilDiv(threads, kBlockThreads), [=](Emitter &e) {
          auto levelAt = [&](size_t at) {
            return Level{e.parameter(plan.levels[at].shift),
                         e.parameter(plan.levels[at].firstCell)};
          };
          Int thread = e.block() * kBlockThreads;
          thread = thread + e.id();
          e.when(e.isBelow(thread, e.parameter(threads)), [&] {
            Segments segments(e, plan, plan.to.placeInLine(e, thread, e.parameter(cells)));
            Level level = levelAt(number);
            segments.sumCell(level, number > 0 ? std::optional(levelAt(number - 1)) : std::nullopt);
          });
        });
  }
}

/// Adds the sort to `steps`.
Plan planSums(Steps &steps, const Destinations &to, const Node &scatter, const Size &isTaken) {
  Plan plan{to, isTaken};
  Sort sort = sortOfScatter(to, scatter, isTaken);
  plan.entryBytes = sort.entryBytes;
  if (plan.carriesValues()) { // Then short lines have a form of their own.
    plan.sorted = steps.reserve(sort.lines * sort.length * sort.entryBytes);
    addRadixSort(steps, sort, plan.sorted);
  } else {
    plan.sorted = sort.addTo(steps);
  }
  plan.segments = steps.reserve(sort.lines * to.rows * kSegmentBytes);
  Size cells;
  for (int64_t span = kRowsPerBlock; span < kMaxSortedLength && exceeds(to.length, span) != 0;
       span *= kChildrenPerNode) {
    plan.levels.push_back({llvm::Log2_64(span), cells});
    cells += cellsOf(to, plan.levels.back().shift);
  }
  plan.cells = steps.reserve(isTaken * to.threadsFor(cells) * to.lanes * kCellBytes);
  return plan;
}

} // namespace

void addSegmentSums(Steps &steps, const Destinations &to, const Node &scatter,
                    const Size &isTaken) {
  Plan plan = planSums(steps, to, scatter, isTaken);
  Plan ofIndices = plan;
  ofIndices.to.vectors = 1;
  // A thread for each row of the results, or else for each slot of the sorted lines.
  auto add = [&](StringRef name, const Size &isNeeded, const Plan &own, bool isByRows,
                 void (Segments::*work)() const) {
    Size items = isByRows ? to.rows : to.length;
    steps.addThreads(
        name, isTaken * isNeeded * own.to.threadsFor(items), [=](Emitter &e, const Int &thread) {
          Destinations::Place place = isByRows ? own.to.placeInTensor(e, thread, e.size(items))
                                               : own.to.placeInLine(e, thread, e.size(items));
          (Segments(e, own, place).*work)();
        });
  };
  add("clear", 1 - isSparse(to), ofIndices, /*isByRows=*/true, &Segments::clearSegment);
  add("segments", 1, ofIndices, /*isByRows=*/false, &Segments::noteSegment);
  addTree(steps, plan);
  add("finish_some", isSparse(to), plan, /*isByRows=*/false, &Segments::finishIfFirst);
  add("finish", 1 - isSparse(to), plan, /*isByRows=*/true, &Segments::finishRow);
}

} // namespace opweld::codegen::cuda
