#include "codegen/cuda/Teams.h"

#include "codegen/cuda/Emitter.h"
#include "codegen/cuda/Tuning.h"
#include "ir/MapKind.h"
#include "ir/kernel/LoopNests.h"

using namespace opweld::gk;

namespace opweld::codegen::cuda {

/// The bytes of one partial result for each reduction of a sweep, in the sweep with the most.
static int64_t bytesPerSweep(const Body &body, const Schedule &loops) {
  llvm::SmallVector<unsigned> before = sweepsBefore(body, loops);
  llvm::SmallDenseMap<unsigned, int64_t> bytes;
  int64_t most = 0;
  for (NodeId id : body.reductions()) {
    unsigned sweep = loops.isCombinedLater(body.axesOfReduction(id)) ? 0 : before[id];
    most = std::max(most, bytes[sweep] += accumulatorBytes(body.nodes[id].type));
  }
  return most;
}

llvm::Expected<Schedule> loopsToReduce(const Body &body, Deferred deferred) {
  llvm::Expected<Schedule> loops = reductionLoops(body, deferred);
  if (loops && 2 * kBlockThreads * bytesPerSweep(body, *loops) > kExchangeBytes)
    return llvm::createStringError("shared memory has no room for so many reductions at once");
  return loops;
}

Size powerOfTwoAbove(const Size &size, int64_t limit) {
  Size power = 1;
  for (int64_t below = 1; below < limit; below *= 2)
    power += exceeds(size, below) * below;
  return power;
}

/// Whether half as much work for each thread is worth it, to have more blocks.
static bool isShortOfBlocks(const Size &blocks) {
  // A kernel that is smaller still waits only for its launch.
  return blocks.isConstant() && blocks.constant() < kMultiprocessors &&
         4 * blocks.constant() >= kMultiprocessors;
}

Size runsPerPart(const Size &length) {
  return kRowsPerBlock - exceeds(length, 2 * kElementsPerChunk) * (kRowsPerBlock - 1);
}

RowTeam::RowTeam(const Size &runs, const Size &length, int64_t longest, int64_t lanes, bool isSplit)
    : runs(runs), length(length), lanes(lanes), isSplit(isSplit), span(kLanesPerChunk) {
  Size bound = longest > 0 ? longest : length;
  if (bound.isConstant())
    span = std::clamp<int64_t>(llvm::PowerOf2Ceil(bound.constant()), lanes, kLanesPerChunk);
  crew = span / lanes;
  steps = min(ceilDiv(bound, kLanesPerChunk), kStepsPerChunk);

  int64_t crews = kBlockThreads / crew;
  if (runs == 1 && !isSplit)
    piecesPerRound = std::max<int64_t>(crews / kChunksPerPiece, 1);
  Size chunks = ceilDiv(bound, kElementsPerChunk);
  across = max(min(chunks, piecesPerRound * kChunksPerPiece), 1);
  stretches = ceilDiv(chunks, piecesPerRound * kChunksPerPiece);

  bandRuns = runs == 1 ? 1 : isSplit ? runsPerPart(length) : kRowsPerBlock;
  bands = ceilDiv(runs, bandRuns);
  Size height = min(runs, bandRuns);
  down = runs == 1 ? 1 : max(min(height, floorDiv(crews, across)), 1);
  turns = ceilDiv(height, down);
  threads = across * down * crew;
  perBlock = floorDiv(kBlockThreads, threads);
}

int64_t narrowestRowLanes(const Size &length) {
  return length.isConstant() && length.constant() <= kBlockThreads * kStepsPerChunk ? 1 : 2;
}

int64_t widestRowLanes(const Body &body, const Schedule &loops, const Size &length) {
  int64_t lanes = lanesFor(body, loops, loops.inner, kMaxLanes);
  while (lanes * kBlockThreads * bytesPerSweep(body, loops) > kExchangeBytes)
    lanes /= 2;
  return std::max(lanes, narrowestRowLanes(length));
}

int64_t lanesToFillDevice(int64_t lanes, const Size &length,
                          llvm::function_ref<Size(int64_t)> blocksFor) {
  while (lanes > narrowestRowLanes(length) && isShortOfBlocks(blocksFor(lanes)) &&
         blocksFor(lanes / 2) != blocksFor(lanes))
    lanes /= 2;
  return lanes;
}

ColumnTile::ColumnTile(const Body &body, const Schedule &loops, const Size &rows,
                       const Size &columns)
    : lanes(lanesFor(body, loops, loops.inner, kMaxLanes)), maxSteps(kStepsPerChunk) {
  auto shrink = [&] { (maxSteps > kStepsPerChunk / 2 || lanes == 1 ? maxSteps : lanes) /= 2; };
  while (lanes * maxSteps * kBlockThreads * bytesPerSweep(body, loops) > kExchangeBytes)
    shrink();
  int64_t widest = kVectorsAcrossTile;
  cover(rows, columns, widest);
  // A tile of half the width has twice the height, down to a sector in each row.
  bool isStrip = !loops.hasCombiningStep();
  while (isStrip && widest > 2 && strips.estimate() < kMultiprocessors && rounds.estimate() > 1)
    cover(rows, columns, widest /= 2);
  while (isShortOfBlocks(isStrip ? strips : strips * rounds) && (!isStrip || rounds == 1) &&
         lanes * maxSteps > kStepsPerChunk) {
    shrink();
    cover(rows, columns, widest);
  }
}

void ColumnTile::cover(const Size &rows, const Size &columns, int64_t widest) {
  Size vectors = ceilDiv(columns, lanes);
  Size tallest =
      max(floorDiv(kBlockThreads, powerOfTwoAbove(vectors, widest)), kRowsPerBlock / maxSteps);
  down = min(powerOfTwoAbove(ceilDiv(rows, maxSteps), kBlockThreads), tallest);
  across = floorDiv(kBlockThreads, down);
  steps = min(ceilDiv(rows, down), maxSteps);
  rounds = ceilDiv(rows, height());
  strips = ceilDiv(vectors, across);
}

} // namespace opweld::codegen::cuda
