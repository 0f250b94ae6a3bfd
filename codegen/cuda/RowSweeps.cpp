#include "codegen/cuda/RowSweeps.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

RowSweeps::RowSweeps(Emitter &e, const RowTeam &team, bool staysInRegisters)
    : team(team), e(e), rounds(e, team.isSplit ? 0 : team.rounds(), team.steps, kStepsPerChunk,
                               team.lanes, staysInRegisters),
      blockLanes(std::min(team.span, kLanesPerBlock)), holders(std::min(team.crew, blockLanes)),
      heldLanes(blockLanes / holders) {
  if (team.perBlock != 1)
    number = e.id() / e.size(team.threads);
  if (team.perBlock != 1 && team.perBlock * team.threads != kBlockThreads)
    number = min(number, e.size(team.perBlock - 1));
  rank = e.id() - number * e.size(team.threads);
}

/// Returns the lanes of the crew's chunk.
Values RowSweeps::runRound(const Point &row, const Sweep &sweep, const Int &round) {
  Int crew = team.across * team.down == 1 ? 0 : rank / team.crew;
  Int stretch = round / e.size(team.turns);
  Int chunk = stretch % e.size(team.stretches) * e.size(team.across) + crew % e.size(team.across);
  Int first = chunk * kElementsPerChunk + rank % team.crew * team.lanes;
  Size lastChunk = (team.stretches * team.across - 1) * kElementsPerChunk;

  Point run = row;
  Condition isBusy;
  if (team.perBlock * team.threads != kBlockThreads)
    isBusy = e.isBelow(rank, e.size(team.threads));
  if (team.runs != 1) {
    Int inBand = round % e.size(team.turns) * e.size(team.down) + crew / e.size(team.across);
    Int position = stretch / e.size(team.stretches) * e.size(team.bandRuns) + inBand;
    if (isBusy || team.bands * team.turns * team.down != team.runs) {
      isBusy = e.both(isBusy, e.isBelow(inBand, e.size(team.bandRuns)));
      isBusy = e.both(isBusy, e.isBelow(position, e.size(team.runs)));
      position = min(position, e.size(team.runs) - 1);
    }
    run = e.enter(row, e.schedule.middle, position, team.runs);
  }
  if (isBusy) {
    lastChunk = alignUp(team.length, team.lanes);
    first = Int(e.b, e.select(isBusy, e.get(first), e.get(e.size(lastChunk))));
  }

  const Reductions &reductions = sweep.reductions;
  auto enter = [&](const Int &step, int64_t reach) {
    return e.enter(run, e.schedule.inner, first + step * kLanesPerChunk,
                   lastChunk + (reach - 1) * kLanesPerChunk + team.span, team.lanes);
  };
  auto visit = [&](Point &point, const Int &step, ValueRange sums) {
    Values next = reductions.combine(sums, reductions.operandsAt(point, e.lanesInside(point)));
    if (observer && &sweep == &rounds.sweeps.back())
      observer(point, round, step);
    return next;
  };
  Values lanes = rounds.run(run, sweep, round, enter, reductions.emptyPartials(team.lanes), visit);
  return team.span > blockLanes ? reductions.combineWithThread(lanes, team.crew / 2) : lanes;
}

/// For a sweep that only stores.
void RowSweeps::runRounds(const Point &row, const Sweep &sweep, const Int &first,
                          const Size &count) {
  e.repeat(e.size(count), {},
           [&](const Int &round, ValueRange) { return runRound(row, sweep, first + round); });
}

static Exchange chunksOf(Emitter &e, const Reductions &reductions, const RowTeam &team) {
  int64_t lanes = std::min(team.span, kLanesPerBlock);
  return {e, reductions.emptyPartials(1), kBlockThreads / team.crew * lanes};
}

void RowSweeps::publish(const Reductions &reductions, ValueRange chunk) {
  Exchange chunks = chunksOf(e, reductions, team);
  Int lane = rank % team.crew * team.lanes;
  e.when(team.span > blockLanes ? e.isBelow(lane, blockLanes) : Condition(),
         [&] { chunks.store(e.id() / team.crew * blockLanes + lane, chunk); });
  e.barrier();
}

/// Adds to `block`, run by run, the `piece`th of the pieces that the round has published.
Values RowSweeps::addPiece(const Reductions &reductions, const Int &piece, ValueRange block) {
  Exchange chunks = chunksOf(e, reductions, team);
  Int across = e.size(team.across);
  Int first = number * e.size(team.across * team.down) + piece * kChunksPerPiece;
  Int count = min(across - piece * kChunksPerPiece, kChunksPerPiece);
  if (team.across.exactDiv(kChunksPerPiece))
    count = kChunksPerPiece;
  Int lane = rank % holders * heldLanes;
  return e.repeat(e.size(team.down), block, [&](const Int &run, ValueRange before) {
    auto load = [&](const Int &chunk) {
      return chunks.load((first + run * across + chunk) * blockLanes + lane, heldLanes);
    };
    // No chunk is -0, so the first need not be added to +0.
    Values sum = load(0);
    if (!count.is(1))
      sum = e.repeat(count - 1, sum, [&](const Int &chunk, ValueRange sum) {
        return reductions.combine(sum, load(chunk + 1));
      });
    return reductions.combine(before, sum);
  });
}

/// Returns its lanes. The pieces of one round must be asked for in order.
Values RowSweeps::sumBlock(const Point &row, const Sweep &sweep, const Int &band,
                           const Int &piece) {
  const Reductions &reductions = sweep.reductions;
  Int stretch = band * e.size(team.stretches) + piece / team.piecesPerRound;
  Int within = piece % team.piecesPerRound;
  auto addTurn = [&](const Int &turn, ValueRange block) {
    if (!staysInRegisters())
      e.when(e.isEqual(within, 0), [&] {
        e.barrier();
        publish(reductions, runRound(row, sweep, stretch * e.size(team.turns) + turn));
      });
    return addPiece(reductions, within, block);
  };
  return e.repeat(e.size(team.turns), reductions.emptyPartials(heldLanes), addTurn);
}

Values RowSweeps::reduce(const Point &row, const Sweep &sweep) {
  const Reductions &reductions = sweep.reductions;
  if (team.runs == 1 && team.across == 1 && team.stretches == 1)
    return reductions.halve(runRound(row, sweep, 0), blockLanes / team.lanes);
  if (staysInRegisters())
    publish(reductions, runRound(row, sweep, 0));
  Size pieces =
      team.stretches == 1 && team.piecesPerRound == 1 ? 1 : ceilDiv(team.length, kElementsPerPiece);
  Values root = reductions.tree(team.bands, 1, [&](const Int &band) {
    auto leaf = [&](const Int &piece) {
      return reductions.toTotals(reductions.halve(sumBlock(row, sweep, band, piece), holders));
    };
    return reductions.tree(pieces, 1, leaf, /*isOneNode=*/team.stretches == 1);
  });
  e.barrier();
  return root;
}

void RowSweeps::emitRow(Point row, Observer observe) {
  observer = observe;
  for (const Sweep &sweep : rounds.sweeps) {
    e.hoist(row, sweep.roots);
    if (!sweep.reductions.empty())
      sweep.reductions.define(row, reduce(row, sweep));
    else
      runRounds(row, sweep, 0, team.rounds());
  }
  e.storeShared(row, e.body.storesOver(row.bound), rank);
}

void RowSweeps::emitPart(Point row, unsigned sweepNumber, const Int &part, const Int &position) {
  const Sweep &sweep = rounds.sweeps[sweepNumber];
  e.hoist(row, sweep.roots);
  if (sweep.reductions.empty())
    return runRounds(row, sweep, part * e.size(team.turns), team.turns);
  Int pieces = e.size(team.stretches);
  Values lanes = sumBlock(row, sweep, part / pieces, part % pieces);
  e.barrier();
  bool isWholeBlock = e.partials.width == 1;
  if (isWholeBlock)
    lanes = sweep.reductions.halve(lanes, holders);
  e.when(e.both(row.isReal, e.isBelow(rank, isWholeBlock ? 1 : holders)), [&] {
    sweep.reductions.storePartials(position * e.size(e.partials.width) + rank * heldLanes, lanes);
  });
}

} // namespace opweld::codegen::cuda
