#include "codegen/cuda/ColumnSweeps.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

static bool staysInRegisters(Emitter &e, const ColumnTile &tile) {
  return sweepCount(e.body, e.schedule) > 1 && tile.rounds == 1 && tile.steps.isConstant() &&
         fitsRegisters(e.body, e.schedule, tile.steps.constant() * tile.lanes);
}

ColumnSweeps::ColumnSweeps(Emitter &e)
    : tile(e.body, e.schedule, e.extent(e.schedule.middle), e.extent(e.schedule.inner)), e(e),
      rows(e.extent(e.schedule.middle)),
      blocksPerTile(ceilDiv(min(tile.height(), rows), kRowsPerBlock)),
      rounds(e, tile.rounds, tile.steps, tile.maxSteps, tile.lanes, staysInRegisters(e, tile)),
      row(tile.down == 1 ? 0 : e.id() / e.size(tile.across)),
      column(e.id() % e.size(tile.across) * tile.lanes) {}

Point ColumnSweeps::enterStrip(const Int &strip) {
  return e.enter(e.origin(), e.schedule.inner, strip * e.size(tile.width()) + column,
                 tile.strips * tile.width(), tile.lanes);
}

Exchange ColumnSweeps::termsOf(const Reductions &reductions) {
  int64_t elements = kBlockThreads * tile.maxSteps * tile.lanes;
  return {e, reductions.emptyPartials(1), elements + elements / kRowsPerBlock};
}

/// A spare row after each block puts the blocks of a narrow tile into different banks.
Int ColumnSweeps::positionOf(const Int &row, const Int &column) {
  return (row + row / kRowsPerBlock) * e.size(tile.width()) + column;
}

void ColumnSweeps::runRound(const Point &strip, const Sweep &sweep, const Int &round) {
  Exchange terms = termsOf(sweep.reductions);
  Int first = round * e.size(tile.height()) + row;
  auto enter = [&](const Int &step, int64_t reach) {
    return e.enter(strip, e.schedule.middle, first + step * e.size(tile.down),
                   (tile.rounds - 1) * tile.height() + reach * tile.down);
  };
  rounds.run(strip, sweep, round, enter, {}, [&](Point &point, const Int &step, ValueRange) {
    terms.store(positionOf(step * e.size(tile.down) + row, column),
                sweep.reductions.operandsAt(point, point.isInside));
    return Values();
  });
}

/// A tile with several blocks has all its steps, or else covers the rows.
void ColumnSweeps::sumBlocks(const Reductions &reductions, UseBlock use) {
  Exchange terms = termsOf(reductions);
  Size count = blocksPerTile * tile.width();
  Size height = min(tile.height(), rows);
  e.barrier();
  e.repeat(e.size(ceilDiv(count, kBlockThreads)), {}, [&](const Int &turn, ValueRange) {
    Int own = turn * kBlockThreads + e.id();
    e.when(count.exactDiv(kBlockThreads) ? Condition() : e.isBelow(own, e.size(count)), [&] {
      Int block = blocksPerTile == 1 ? 0 : own / e.size(tile.width());
      Int column = own % e.size(tile.width());
      Int first = positionOf(block * kRowsPerBlock, column);
      Int length = height.exactDiv(kRowsPerBlock)
                       ? kRowsPerBlock
                       : min(e.size(height) - block * kRowsPerBlock, kRowsPerBlock);
      auto add = [&](const Int &row, ValueRange sums) {
        return reductions.combine(sums, terms.load(first + row * e.size(tile.width())));
      };
      use(block, column, e.repeat(length, reductions.emptyPartials(1), add));
    });
    return Values();
  });
  e.barrier();
}

/// A block's sum takes the place of its first row, where each thread of the column finds it.
Values ColumnSweeps::reduce(const Point &strip, const Sweep &sweep) {
  const Reductions &reductions = sweep.reductions;
  Exchange terms = termsOf(reductions);
  auto sumTile = [&](const Int &round) {
    runRound(strip, sweep, round);
    sumBlocks(reductions, [&](const Int &block, const Int &column, const Values &sums) {
      terms.store(positionOf(block * kRowsPerBlock, column), sums);
    });
  };
  if (tile.rounds == 1)
    sumTile(0);
  Values root = reductions.tree(ceilDiv(rows, kRowsPerBlock), tile.lanes, [&](const Int &block) {
    Int within = block % e.size(blocksPerTile);
    if (tile.rounds != 1)
      e.when(e.isEqual(within, 0), [&] {
        e.barrier();
        sumTile(block / e.size(blocksPerTile));
      });
    return reductions.toTotals(terms.load(positionOf(within * kRowsPerBlock, column), tile.lanes));
  });
  e.barrier();
  return root;
}

void ColumnSweeps::emitStrip(const Int &number) {
  Point strip = enterStrip(number);
  for (const Sweep &sweep : rounds.sweeps) {
    e.hoist(strip, sweep.roots);
    if (!sweep.reductions.empty()) {
      sweep.reductions.define(strip, reduce(strip, sweep));
      continue;
    }
    e.repeat(e.size(tile.rounds), {}, [&](const Int &round, ValueRange) {
      runRound(strip, sweep, round);
      return Values();
    });
  }
  e.storeShared(strip, e.body.storesOver(strip.bound), row);
}

void ColumnSweeps::emitTile(const Int &number, const Int &round) {
  const Sweep &sweep = rounds.sweeps.front();
  Point strip = enterStrip(number);
  e.hoist(strip, sweep.roots);
  runRound(strip, sweep, round);
  sumBlocks(sweep.reductions, [&](const Int &block, const Int &column, const Values &sums) {
    Int part = round * e.size(blocksPerTile) + block;
    Int position = number * e.size(tile.width()) + column;
    Int width = e.size(e.partials.width);
    Condition isInside = e.isBelow(part, e.size(e.partials.parts));
    e.when(e.both(isInside, e.isBelow(position, width)),
           [&] { sweep.reductions.storePartials(part * width + position, sums); });
  });
}

} // namespace opweld::codegen::cuda
