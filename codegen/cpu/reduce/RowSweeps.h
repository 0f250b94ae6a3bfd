// The sweeps over one row, with vectors along the reduced run.

#ifndef OPWELD_CODEGEN_CPU_REDUCE_ROWSWEEPS_H
#define OPWELD_CODEGEN_CPU_REDUCE_ROWSWEEPS_H

#include "codegen/cpu/reduce/SweepPlan.h"

namespace opweld::codegen::cpu {

/// A row is the runs of the middle loop, or for RowColumn a single run.
class RowSweeps {
public:
  /// Decides which values the sweeps keep for each other, and reserves memory for them.
  explicit RowSweeps(Emitter &e);

  /// All sweeps, and the stores of the row's own results. `rows` are the axes of the loop that
  /// goes from row to row, and is now at `row`. For RowColumn, the block's partial results start
  /// at `columnPartials`.
  void emitRow(const gk::AxisList &rows, const Int &row, const Int &columnPartials = 0);
  /// The partial results of block `number` in the only sweep of a Split schedule.
  Values emitSplitBlock(const Int &number);
  RunBlocks blocks() const;

private:
  Values emitBlock(unsigned sweep, const Int &band, const Int &piece);
  void emitStoringSweep(unsigned sweep);
  Values emitVector(unsigned sweep, const Int &run, mlir::ValueRange partials);
  void prefetch(unsigned sweep);

  Emitter &e;
  gk::AxisList runs;
  gk::Size keptRunLength;
  SweepPlan plan;
  llvm::ArrayRef<Sweep> sweeps;
  gk::AxisList rowAxes;
  Int currentRow, columnOffset;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_REDUCE_ROWSWEEPS_H
