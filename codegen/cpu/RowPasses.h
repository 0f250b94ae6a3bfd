// The passes over one row, with vectors along the reduced run.

#ifndef OPWELD_CODEGEN_CPU_ROWPASSES_H
#define OPWELD_CODEGEN_CPU_ROWPASSES_H

#include "codegen/cpu/PassPlan.h"

namespace opweld::codegen::cpu {

/// A row is the runs of the middle loop, or for RowColumn a single run.
class RowPasses {
public:
  /// Decides which values the passes keep for each other, and reserves memory for them.
  explicit RowPasses(Emitter &e);

  /// All passes, and the stores of the row's own results. `rows` are the axes of the loop that
  /// goes from row to row, and is now at `row`. For RowColumn, the block's partial results start
  /// at `columnPartials`.
  void emitRow(const gk::AxisList &rows, const Int &row, const Int &columnPartials = 0);
  /// The partial results of block `number` in the only pass of a Split schedule.
  Values emitSplitBlock(const Int &number);
  gk::Size blockCount() const;

private:
  Values emitBlock(unsigned pass, const Int &number);
  void emitStoringPass(unsigned pass);
  Values emitVector(unsigned pass, const Int &run, mlir::ValueRange partials);
  void prefetch(unsigned pass);

  Emitter &e;
  gk::AxisList runs;
  gk::Size keptRunLength;
  PassPlan plan;
  llvm::ArrayRef<Pass> passes;
  gk::AxisList rowAxes;
  Int currentRow, columnOffset;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_ROWPASSES_H
