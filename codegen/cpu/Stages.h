// A kernel of several stages: a task is a few rows, and the tasks of one call go through all stages
// in blocks. Handovers lie in the thread's scratch memory.

#ifndef OPWELD_CODEGEN_CPU_STAGES_H
#define OPWELD_CODEGEN_CPU_STAGES_H

#include "codegen/cpu/product/MaskedTiles.h"

namespace opweld::codegen::cpu {

/// The rows that a stage is to compute, all of one batch.
struct RowBlock {
  /// The stage's axes that count through the rows of all batches.
  gk::AxisList axes;
  /// They start a multiple of `kLanes` into their batch, and end on one or with it.
  Range rows;
  gk::Size rowsPerBatch;
  bool isWholeBatch = false;
  int64_t typicalRows = 1;
  Skipping skipping = Skipping::None;
};

/// As `Target::nanoseconds`.
llvm::Expected<double> nanosecondsOfStages(llvm::ArrayRef<gk::Stage> stages,
                                           const gk::SharedRows &rows,
                                           llvm::ArrayRef<mlir::Value> stored);

/// Fills the function, and returns its number of tasks.
gk::Size emitStages(KernelFunction &function, const gk::Kernel &kernel, const CodeOptions &options);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_STAGES_H
