#include "codegen/cpu/groups/GroupReductions.h"

#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/vectors/Shuffles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// `lanes` elements from each of `starts` on, side by side.
Value loadSlots(Emitter &e, ArrayRef<Pointer> starts, const Int &offset, int64_t lanes) {
  Emitter::Scope scope(e);
  e.b.lanes = lanes;
  return concatenate(e.b, llvm::map_to_vector(starts, [&](const Pointer &start) {
                       return (start + offset).loadVector();
                     }));
}

/// The same vector, which LLVM cannot see through.
Value fenced(Builder &b, Value vector) {
  Lanes floats = Lanes(b, vector).isFloat() ? Lanes(b, vector) : Lanes(b, vector).asFloat();
  Value hidden =
      callIntrinsic(b, "llvm.arithmetic.fence", floats.value().getType(), floats.value());
  return b.createOrFold<arith::BitcastOp>(vector.getType(), hidden);
}

/// `filled` in the first `count` lanes of each slot of `lanes`, and `other` in the rest.
Value selectInSlots(Emitter &e, int64_t lanes, const Int &count, Value filled, Value other) {
  if (count.is(lanes))
    return filled;
  Emitter::Scope scope(e);
  e.b.lanes = lanesOf(filled);
  Type integer = e.b.getI32Type();
  Lanes place = Lanes(e.b, laneNumbers(e.b, integer)) & (lanes - 1);
  Lanes isFilled = place < Lanes(e.b, splat(e.b, count, integer));
  if (!count.known())
    return arith::SelectOp::create(e.b, isFilled.value(), filled, other);
  // LLVM would merge a constant mask with the shuffles around it, and insert lanes one by one.
  return fenced(e.b, arith::SelectOp::create(e.b, isFilled.value(), fenced(e.b, filled), other));
}

/// Combines the upper half of each slot of `lanes` with the lower one.
Value halveSlots(Emitter &e, const Accumulator &accumulator, Value slots, int64_t lanes) {
  const int64_t half = lanes / 2;
  auto from = [&](int64_t first) {
    return shuffle(e.b, slots, slots, lanesOf(slots) / 2,
                   [&](int64_t lane) { return lane / half * lanes + first + lane % half; });
  };
  Value lower = from(0);
  return accumulator.combine(lower, from(half));
}

/// Reduces each of the chunks at `starts`, which are longer than a vector, to a slot of one vector.
/// `lastVector` elements come before the last one.
Value sumChunks(Emitter &e, const Accumulator &accumulator, ArrayRef<Pointer> starts,
                const Int &lastVector, const Int &length) {
  auto load = [&](const Int &offset) { return loadSlots(e, starts, offset, kLanes); };
  Value last = selectInSlots(e, kLanes, length - lastVector, load(lastVector),
                             accumulator.emptyPartial(kLanes * std::ssize(starts)));
  Value first = load(0);
  // The vectors go to two partials in turn, the next of which comes first.
  Values sums = ifPositive(e.b, lastVector - kLanes, {last, first}, [&]() -> Values {
    Values pair = forRange(e.b, {2 * kLanes, lastVector}, kLanes, Values{first, load(kLanes)},
                           [&](const Int &offset, ValueRange before) -> Values {
                             return {before[1], accumulator.combine(before[0], load(offset))};
                           });
    return {accumulator.combine(pair[0], last), pair[1]};
  });
  return accumulator.combine(sums[0], sums[1]);
}

/// The same for one row of several chunks, of which the last may be a single vector.
Value sumPiece(Emitter &e, const Accumulator &accumulator, const Pointer &start,
               const Int &length) {
  Value empty = accumulator.emptyPartial(kLanes);
  auto addChunk = [&](const Int &offset, ValueRange before) -> Values {
    Int count = min(length - offset, kElementsPerChunk);
    Value single = selectInSlots(e, kLanes, count, loadSlots(e, start, offset, kLanes), empty);
    Values sum = ifPositive(e.b, count - kLanes, single, [&]() -> Values {
      return {sumChunks(e, accumulator, start + offset, (count - 1) / kLanes * kLanes, count)};
    });
    return {accumulator.combine(before.front(), sum.front())};
  };
  return forRange(e.b, {0, length}, kElementsPerChunk, empty, addChunk).front();
}

/// Reduces rows of up to one vector to slots of a quarter. Halving a vector twice gives
/// (q0 + q2) + (q1 + q3) of its quarters, of which those past the row's end are left out. `ends`
/// are the rows' last quarters, and `before` elements precede each.
Value sumQuarters(Emitter &e, const Accumulator &accumulator, ArrayRef<Pointer> ends,
                  const Int &before, const Int &length) {
  auto load = [&](int64_t back) { return loadSlots(e, ends, -back * kQuarter, kQuarter); };
  auto addIfThere = [&](int64_t back, Value sum) {
    auto add = [&]() -> Values { return {accumulator.combine(sum, load(back))}; };
    return ifPositive(e.b, before - (back - 1) * kQuarter, sum, add).front();
  };
  Value last = selectInSlots(e, kQuarter, length - before, load(0),
                             accumulator.emptyPartial(kQuarter * std::ssize(ends)));
  auto addOthers = [&]() -> Values {
    Value even = addIfThere(2, last);
    return {accumulator.combine(even, addIfThere(3, load(1)))};
  };
  return ifPositive(e.b, before, last, addOthers).front();
}

/// Halves slots of a quarter twice. Slot s of the k-th of four vectors ends up in lane 4·s + k, so
/// no shuffle leaves its quarter.
Value sumWithinQuarters(Emitter &e, const Accumulator &accumulator, Value slots) {
  const int64_t lanes = lanesOf(slots) / kQuarter;
  auto interleave = [&](Value x, Value y, int64_t unit) {
    auto from = [&](int64_t first) {
      return shuffle(e.b, x, y, lanes, [&](int64_t lane) {
        int64_t number = lane % kQuarter / unit;
        return number % 2 * lanes + lane / kQuarter * kQuarter + first + number / 2 + lane % unit;
      });
    };
    Value lower = from(0);
    return accumulator.combine(lower, from(kQuarter / 2));
  };
  auto pairAt = [&](int64_t k) {
    Value first = someLanes(e.b, slots, k * lanes, lanes);
    return interleave(first, someLanes(e.b, slots, (k + 1) * lanes, lanes), 1);
  };
  Value first = pairAt(0);
  return interleave(first, pairAt(2), 2);
}

} // namespace

Value toQuarters(Emitter &e, const Accumulator &accumulator, Value partials) {
  return halveSlots(e, accumulator, halveSlots(e, accumulator, partials, kLanes), kLanes / 2);
}

/// Rows of more than a vector first become rows of a quarter. Each step then takes as many rows as
/// fill a register with its results. A run-time length picks among loops, so that those for the
/// shortest rows have no branch.
Pointer reduceRows(Emitter &e, const Accumulator &accumulator, const LiftedRows &rows) {
  const int64_t lanes = registerLanes(e.b);
  const int64_t slots = lanes / kQuarter;
  Int length = e.size(rows.length);
  auto isBetween = [&](int64_t below, int64_t longest) {
    return e.size(exceeds(rows.length, below) - exceeds(rows.length, longest));
  };
  auto forSteps = [&](const Int &applies, int64_t step, const Pointer &to, int64_t width,
                      llvm::function_ref<Value(const Pointer &first)> reduce) {
    ifPositive(e.b, applies, [&] {
      forRange(e.b, {0, rows.count}, step, [&](const Int &row) {
        rows.progress(row * length, step * length);
        (to + row * width).store(reduce(rows.elements + row * length));
      });
    });
  };

  Pointer results = e.scratch(rows.maxRows, accumulator.partialType());
  // A sum starts from +0. Adding that at any one stage has the same effect.
  auto started = [&](Value sums) {
    return accumulator.combine(accumulator.emptyPartial(lanes), sums);
  };
  auto sumShortRows = [&](const Pointer &first, const Int &before, const Int &count) {
    auto ends = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t slot) {
      return first + before + slot % slots * kQuarter * count + slot / slots * count;
    });
    return started(
        sumWithinQuarters(e, accumulator, sumQuarters(e, accumulator, ends, before, count)));
  };
  forSteps(isBetween(1, 2), lanes, results, 1, [&](const Pointer &first) {
    return started(halveSlots(e, accumulator, loadSlots(e, first, 0, 2 * lanes), 2));
  });
  forSteps(isBetween(0, kQuarter) - isBetween(1, 2), lanes, results, 1,
           [&](const Pointer &first) { return sumShortRows(first, 0, length); });
  forSteps(isBetween(kQuarter, kLanes), lanes, results, 1, [&](const Pointer &first) {
    return sumShortRows(first, (length - 1) / kQuarter * kQuarter, length);
  });

  ifPositive(e.b, e.size(exceeds(rows.length, kLanes)), [&] {
    Pointer quarters = e.scratch(rows.maxRows * kQuarter, accumulator.partialType());
    auto shorten = [&](const Int &applies, const Int &lastVector) {
      forSteps(applies, slots, quarters, kQuarter, [&](const Pointer &first) {
        auto starts =
            llvm::map_to_vector(llvm::seq(slots), [&](int64_t k) { return first + k * length; });
        return toQuarters(e, accumulator, sumChunks(e, accumulator, starts, lastVector, length));
      });
    };
    // Where any order will do, a row is one chunk.
    int64_t chunk = accumulator.isExact() ? kElementsPerPiece : kElementsPerChunk;
    shorten(isBetween(kLanes, 2 * kLanes), kLanes);
    shorten(isBetween(2 * kLanes, chunk), (length - 1) / kLanes * kLanes);
    forSteps(isBetween(chunk, kElementsPerPiece), 1, quarters, kQuarter, [&](const Pointer &first) {
      return toQuarters(e, accumulator, sumPiece(e, accumulator, first, length));
    });
    forRange(e.b, {0, rows.count}, lanes, [&](const Int &row) {
      (results + row).store(sumShortRows(quarters + row * kQuarter, 0, kQuarter));
    });
  });
  return results;
}

} // namespace opweld::codegen::cpu
