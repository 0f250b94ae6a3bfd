// How the threads of a block share the elements of a reduction.
//
// In a *step* each thread takes one vector. A *round* is up to 8 steps, after which the threads
// meet in shared memory to add in the order of `ir/SumOrder.h`. Nothing here changes a result.

#ifndef OPWELD_CODEGEN_CUDA_TEAMS_H
#define OPWELD_CODEGEN_CUDA_TEAMS_H

#include "ir/SumOrder.h"
#include "ir/kernel/Schedule.h"

namespace opweld::codegen::cuda {

constexpr int64_t kLanesPerChunk = 32;
constexpr int64_t kStepsPerChunk = gk::kElementsPerChunk / kLanesPerChunk;
constexpr int64_t kChunksPerPiece = gk::kElementsPerPiece / gk::kElementsPerChunk;
/// What is left of a chunk's lanes when it ends.
constexpr int64_t kLanesPerBlock = kLanesPerChunk / 2;

/// The least power of two that is at least `size`, but at most `limit`.
gk::Size powerOfTwoAbove(const gk::Size &size, int64_t limit);

/// The runs of which a Split kernel makes one partial result: a block's 64, or a single one where
/// it is long enough to pay for 16 lanes of its own.
gk::Size runsPerPart(const gk::Size &length);

/// A *crew* of neighbouring threads takes a chunk, with a vector of its 32 lanes for each. The
/// crews of a *team* take `across` chunks in each of `down` runs in one round. For float32:
///
///   row         crew  across  down  teams in a block  rounds
///   49             8       1     1                32       1
///   1,024          8       4     1                 8       1
///   30,522         8      32     1                 1       4
///   32 × 3,136     8      13     2                 1      16
struct RowTeam {
  /// For `runs` of `length`, which is at most `longest` if that is not 0. A team of a split kernel
  /// takes one part: the same piece of `runsPerPart` runs.
  RowTeam(const gk::Size &runs, const gk::Size &length, int64_t longest, int64_t lanes,
          bool isSplit);

  gk::Size runs, length;
  int64_t lanes;
  bool isSplit;
  /// The lanes of a chunk that may hold an element, and the threads that they take.
  int64_t span, crew;
  gk::Size steps, across, down;
  gk::Size threads, perBlock;
  /// Rounds are numbered as [band, stretch, turn]. A *band* is `bandRuns` consecutive runs, which
  /// take `turns` rounds, and a *stretch* is `across` chunks, or `piecesPerRound` pieces.
  gk::Size bandRuns, bands, stretches, turns;
  int64_t piecesPerRound = 1;

  gk::Size rounds() const { return bands * stretches * turns; }
};

/// The vectors for rows of `length` that make the widest accesses and whose chunks fit shared
/// memory, and the narrowest with which a block still covers a piece.
int64_t widestRowLanes(const gk::Body &body, const gk::Schedule &loops, const gk::Size &length);
int64_t narrowestRowLanes(const gk::Size &length);
/// `lanes`, or fewer if that gives work to idle multiprocessors.
int64_t lanesToFillDevice(int64_t lanes, const gk::Size &length,
                          llvm::function_ref<gk::Size(int64_t lanes)> blocksFor);

/// A block takes a tile of `down` × `steps` rows and `across` vectors in one round. Its rows are
/// whole blocks of the sum, or all that there are.
struct ColumnTile {
  ColumnTile(const gk::Body &body, const gk::Schedule &loops, const gk::Size &rows,
             const gk::Size &columns);

  int64_t lanes, maxSteps;
  gk::Size steps, down, across;
  /// How many tiles cover the rows, and the columns.
  gk::Size rounds, strips;

  gk::Size height() const { return down * maxSteps; }
  gk::Size width() const { return across * lanes; }

private:
  /// With more than `widest` vectors across only where the rows are too few for the threads.
  void cover(const gk::Size &rows, const gk::Size &columns, int64_t widest);
};

/// `gk::reductionLoops`, if shared memory has room for all the reductions of a sweep.
llvm::Expected<gk::Schedule> loopsToReduce(const gk::Body &body, gk::Deferred deferred);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_TEAMS_H
