#include "codegen/cpu/groups/GroupColumns.h"

#include "codegen/cpu/transpose/Transposition.h"
#include "codegen/cpu/vectors/PartVectors.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// A single column would use one lane. So this gives each of 16 blocks a lane instead.
Value sumSingleColumn(Emitter &e, const Accumulator &accumulator, const LiftedRows &rows,
                      const Int &firstBlock) {
  const int64_t width = kShuffleBytes / rows.elements.elementBytes();
  Int start = firstBlock * kRowsPerBlock;
  auto add = [&](const Int &row, ValueRange before) -> Values {
    rows.progress(start + row * kLanes, width * kLanes);
    Pointer first = rows.elements + (start + row);
    auto blocks = llvm::map_to_vector(llvm::seq(kLanes),
                                      [&](int64_t k) { return first + k * kRowsPerBlock; });
    Value sums = before.front();
    for (Value terms : transposeBlock(e, blocks, 0, width))
      sums = accumulator.combine(sums, terms);
    return {sums};
  };
  return forRange(e.b, {0, kRowsPerBlock}, width, accumulator.emptyPartial(kLanes), add).front();
}

/// The vector of columns from `column` on, in each of the blocks in flight.
Values sumColumns(Emitter &e, const Accumulator &accumulator, const LiftedRows &rows,
                  const Int &firstBlock, const Int &column) {
  constexpr int64_t kUnrolledRows = 4, kRowsPerReport = 16;
  Int length = e.size(rows.length);
  Int start = firstBlock * kRowsPerBlock * length;
  auto add = [&](const Int &firstRow, ValueRange before) {
    Values sums(before);
    for (int64_t row = 0; row < kUnrolledRows; ++row)
      for (auto [k, sum] : llvm::zip(llvm::seq(kBlocksInFlight), sums)) {
        Pointer corner = rows.elements + (start + column + k * kRowsPerBlock * length);
        sum = accumulator.combine(sum, (corner + (firstRow + row) * length).loadVector());
      }
    return sums;
  };
  Int perRow = min(length - column, e.b.lanes) * kBlocksInFlight;
  return forRange(e.b, {0, kRowsPerBlock}, kRowsPerReport,
                  Values(kBlocksInFlight, accumulator.emptyPartial(e.b.lanes)),
                  [&](const Int &row, ValueRange sums) {
                    rows.progress(start + column * kBlocksInFlight * kRowsPerBlock + row * perRow,
                                  kRowsPerReport * perRow);
                    return forRange(e.b, {row, row + kRowsPerReport}, kUnrolledRows, sums, add);
                  });
}

} // namespace

void reduceColumnBlocks(Emitter &e, const Accumulator &accumulator, const LiftedRows &rows,
                        const Pointer &partials) {
  Int length = e.size(rows.length);
  Int blocks = ceilDiv(rows.count, kRowsPerBlock);
  forRange(
      e.b, {rows.count * length, blocks * kRowsPerBlock * length}, kLanes,
      [&](const Int &past) { (rows.elements + past).store(accumulator.emptyPartial(kLanes)); });

  Int transposed = e.size(1 - exceeds(rows.length, 1)) * (blocks - blocks % kLanes);
  forRange(e.b, {0, transposed}, kLanes, [&](const Int &first) {
    (partials + first).store(sumSingleColumn(e, accumulator, rows, first));
  });

  // Masked stores are slow, so whole vectors go to scratch memory. What one writes past its row's
  // end is overwritten by the first columns of the next block, which therefore come later.
  Pointer results = e.scratch(floorDiv(rows.maxRows, kRowsPerBlock) * rows.length + kLanes,
                              accumulator.partialType());
  forRange(e.b, {transposed, blocks}, kBlocksInFlight, [&](const Int &first) {
    // Half vectors cross fewer cache lines, and two of them load in one cycle.
    Emitter::Scope scope(e);
    e.b.lanes = kLanes / 2;
    Int last = (length - 1) / e.b.lanes * e.b.lanes;
    forRange(e.b, {0, length}, e.b.lanes, [&](const Int &before) {
      Values sums = sumColumns(e, accumulator, rows, first, last - before);
      for (auto [k, sum] : llvm::zip(llvm::seq(kBlocksInFlight), sums))
        (results + ((first + k) * length + last - before)).store(sum);
    });
  });
  Int rest = (blocks * length - transposed) % kLanes;
  Int end = blocks * length - rest;
  forRange(e.b, {transposed, end}, kLanes,
           [&](const Int &first) { (partials + first).store((results + first).loadVector()); });
  ifPositive(e.b, rest,
             [&] { storeInPieces(e.b, partials + end, (results + end).loadVector(), rest); });
}

} // namespace opweld::codegen::cpu
