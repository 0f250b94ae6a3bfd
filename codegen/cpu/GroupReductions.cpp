#include "codegen/cpu/GroupReductions.h"

#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/Shuffles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Each row gets a slot of 2, 4, 8 or 16 lanes, in which its elements stand in bit-reversed order.
/// Combining the even lanes of two vectors with the odd ones then halves the slots of both, and
/// pairs the lanes just as halving one row's vector would.
class RowSlots {
public:
  RowSlots(Emitter &e, const Accumulator &accumulator, const Size &length);

  /// The slots of the rows from `first` on, as many as fit one vector.
  Value fill(const Pointer &first) const;
  Value halve(Value x, Value y) const;

  Size width = 2;

private:
  Emitter &e;
  const Accumulator &accumulator;
  Int length;
  /// For each lane, its element among those of the vector's rows, and whether there is one.
  Value sources, isFilled;
  /// Where the last chunk and the last vector of a long row start, and that vector's lanes.
  Int lastChunk, lastVector;
  Value lastMask;
};

RowSlots::RowSlots(Emitter &e, const Accumulator &accumulator, const Size &rowLength)
    : e(e), accumulator(accumulator), length(e.size(rowLength)),
      lastChunk((length - 1) / kElementsPerChunk * kElementsPerChunk),
      lastVector((length - 1) / kLanes * kLanes), lastMask(firstLanes(e.b, length - lastVector)) {
  Size bits = 1;
  for (int64_t full = 2; full < kLanes; full *= 2) {
    Size isLonger = exceeds(rowLength, full);
    width += isLonger * full;
    bits += isLonger;
  }
  Type integer = e.b.getI32Type();
  auto splatted = [&](const Int &number) { return Lanes(e.b, splat(e.b, number, integer)); };
  Lanes lane(e.b, laneNumbers(e.b, integer));
  Lanes reversed = (lane & 1) << 3 | (lane & 2) << 1 | (lane & 4) >> 1 | lane >> 3;
  Lanes element = reversed >> splatted(4 - e.size(bits));
  sources = ((lane >> splatted(e.size(bits))) * splatted(length) + element).value();
  isFilled = (element < splatted(length)).value();
}

Value RowSlots::fill(const Pointer &first) const {
  Value empty = accumulator.emptyPartial(kLanes);
  // The vectors of a chunk go to two partials in turn, the next of which comes first.
  auto add = [&](ValueRange pair, const Int &offset) {
    return accumulator.combine(pair.front(), (first + offset).loadVector());
  };
  auto addAll = [&](const Range &range, Value second) {
    return forRange(e.b, range, kLanes, Values{empty, second},
                    [&](const Int &offset, ValueRange carried) -> Values {
                      return {carried.back(), add(carried, offset)};
                    });
  };
  auto addChunk = [&](const Int &offset, ValueRange before) -> Values {
    Values pair =
        addAll({offset + kLanes, offset + kElementsPerChunk}, (first + offset).loadVector());
    return {accumulator.combine(before.front(), accumulator.combine(pair.front(), pair.back()))};
  };
  Value head = first.loadVector();
  Values lanes = ifPositive(e.b, lastVector, head, [&]() -> Values {
    Values pair = lastChunk.is(0) ? addAll({kLanes, lastVector}, head)
                                  : addAll({lastChunk, lastVector}, empty);
    Value last = arith::SelectOp::create(e.b, lastMask, add(pair, lastVector), pair.front());
    Value chunk = accumulator.combine(last, pair.back());
    return ifPositive(e.b, lastChunk, chunk, [&]() -> Values {
      Values before = forRange(e.b, {0, lastChunk}, kElementsPerChunk, empty, addChunk);
      return {accumulator.combine(before.front(), chunk)};
    });
  });
  return arith::SelectOp::create(e.b, isFilled, permute(e.b, lanes.front(), sources), empty);
}

Value RowSlots::halve(Value x, Value y) const {
  Value even = shuffle(e.b, x, y, kLanes, [](int64_t lane) { return 2 * lane; });
  Value odd = shuffle(e.b, x, y, kLanes, [](int64_t lane) { return 2 * lane + 1; });
  return accumulator.combine(even, odd);
}

} // namespace

/// The vectors of slots form a queue: two are taken from the front, and their halves put at the
/// end, until each slot is one lane.
Pointer reduceRows(Emitter &e, const Accumulator &accumulator, const LiftedRows &rows) {
  RowSlots slots(e, accumulator, rows.length);
  Pointer queue = e.scratch(rows.maxRows * slots.width, accumulator.partialType());
  Int results = ceilDiv(rows.count, kLanes);
  Int pairs = results * e.size(slots.width) / 2;
  Int step = e.size(floorDiv(kLanes, slots.width) * rows.length);
  forRange(e.b, {0, pairs}, 1, [&](const Int &pair) {
    rows.progress(2 * pair * step, 2 * step);
    Value first = slots.fill(rows.elements + 2 * pair * step);
    Value second = slots.fill(rows.elements + (2 * pair + 1) * step);
    // A sum starts from +0. Adding that at any one stage has the same effect.
    Value halves = slots.halve(first, second);
    (queue + pair * kLanes).store(accumulator.combine(accumulator.emptyPartial(kLanes), halves));
  });
  forRange(e.b, {0, pairs - results}, 1, [&](const Int &pair) {
    Value first = (queue + 2 * pair * kLanes).loadVector();
    Value second = (queue + (2 * pair + 1) * kLanes).loadVector();
    (queue + (pairs + pair) * kLanes).store(slots.halve(first, second));
  });
  return queue + 2 * (pairs - results) * kLanes;
}

void reduceColumns(Emitter &e, const Accumulator &accumulator, const LiftedRows &rows,
                   const Pointer &partials) {
  Int length = e.size(rows.length);
  Int blocks = ceilDiv(rows.count, kRowsPerBlock);
  forRange(
      e.b, {rows.count * length, blocks * kRowsPerBlock * length}, kLanes,
      [&](const Int &past) { (rows.elements + past).store(accumulator.emptyPartial(kLanes)); });

  // Half vectors cross fewer cache lines, and two of them load in one cycle.
  Emitter::Scope scope(e);
  e.b.lanes = kLanes / 2;
  forRange(e.b, {0, blocks}, kBlocksInFlight, [&](const Int &firstBlock) {
    rows.progress(firstBlock * kRowsPerBlock * length, kBlocksInFlight * kRowsPerBlock * length);
    forRange(e.b, {0, length}, e.b.lanes, [&](const Int &column) {
      SmallVector<Pointer> corners;
      for (int64_t k = 0; k < kBlocksInFlight; ++k)
        corners.push_back(rows.elements + ((firstBlock + k) * kRowsPerBlock * length + column));
      Values sums(kBlocksInFlight, accumulator.emptyPartial(e.b.lanes));
      sums = forRange(e.b, {0, kRowsPerBlock}, 1, sums, [&](const Int &row, ValueRange carried) {
        Values next;
        for (int64_t k = 0; k < kBlocksInFlight; ++k)
          next.push_back(accumulator.combine(carried[k], (corners[k] + row * length).loadVector()));
        return next;
      });
      for (int64_t k = 0; k < kBlocksInFlight; ++k) {
        Int exists = min(max(blocks - firstBlock - k, 0), 1);
        (partials + ((firstBlock + k) * length + column))
            .store(sums[k], firstLanes(e.b, exists * min(length - column, e.b.lanes)));
      }
    });
  });
}

} // namespace opweld::codegen::cpu
