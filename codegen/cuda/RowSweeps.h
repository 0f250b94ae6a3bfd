// The sweeps of a team of threads over one row, whose elements are the inner loop.

#ifndef OPWELD_CODEGEN_CUDA_ROWSWEEPS_H
#define OPWELD_CODEGEN_CUDA_ROWSWEEPS_H

#include "codegen/cuda/Reductions.h"

namespace opweld::codegen::cuda {

/// A team is as many neighbouring threads as the row's lanes need, from one to a whole block. In
/// each step it covers consecutive elements, a vector for each thread.
class RowSweeps {
public:
  explicit RowSweeps(Emitter &e);

  /// The blocks that `teams` take, and the teams that those blocks hold.
  gk::Size blocksFor(const gk::Size &teams) const { return ceilDiv(teams, teamsPerBlock); }
  gk::Size reachFor(const gk::Size &teams) const { return blocksFor(teams) * teamsPerBlock; }
  /// Counted over all blocks.
  const Int &team() const { return teamNumber; }

  /// The team's place in the outer loop, where each point of that loop has a team for each chunk.
  Point enterOuter(const gk::Size &teams) const;

  /// The sums over rows of a RowColumn kernel, for the thread's columns.
  struct Columns {
    /// Where the row of partial results starts, and whether nothing has been added to it yet.
    Int position;
    Condition isFirst;
    /// For each step, if the row stays in registers. Else the sums are kept in the workspace.
    Values partials;
  };
  Values emptyColumnPartials() const;
  void storeColumnPartials(const Point &row, const Columns &sums);

  /// All sweeps and all stores of `row`.
  void emitRow(Point row, Columns *sums = nullptr);
  /// The only sweep of a Split kernel, over one chunk. Stores its partial results at `position`.
  void emitSplitChunk(Point row, const Int &chunk, const Int &position);

private:
  using Sweep = SweepOf<Reductions>;

  bool fitsRegisters() const;
  Point enterStep(const Point &row, const Int &step, const gk::Size &stepsReached);
  Values emitStep(const Point &row, Point &point, const Sweep &sweep, mlir::ValueRange partials);
  void addToColumns(const Point &row, Point &point);
  Values sweepRegisters(const Point &row, const Sweep &sweep);
  Values sweepMemory(const Point &row, const Sweep &sweep, const Int &firstStep, const Int &count);
  Values reduceChunk(const Point &row, const Sweep &sweep, const Int &chunk);
  Values reduceRow(const Point &row, const Sweep &sweep);

  Emitter &e;
  gk::Size length;
  int64_t lanes;
  gk::Size teamThreads, teamsPerBlock, steps, chunks;
  Int rank, teamNumber;
  std::vector<Sweep> sweeps;
  Reductions columnSums;
  bool staysInRegisters;
  /// While a row is emitted: its steps if it stays in registers, and its column sums if it has any.
  llvm::SmallVector<Point, 0> kept;
  Columns *columns = nullptr;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_ROWSWEEPS_H
