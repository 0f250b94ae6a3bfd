// The sweeps of a block over a strip of columns, whose rows are the middle loop.

#ifndef OPWELD_CODEGEN_CUDA_COLUMNSWEEPS_H
#define OPWELD_CODEGEN_CUDA_COLUMNSWEEPS_H

#include "codegen/cuda/Rounds.h"
#include "codegen/cuda/Teams.h"

namespace opweld::codegen::cuda {

/// All threads compute a tile's terms, and leave them in shared memory. One thread for each column
/// and block of 64 rows then adds them up, so only the additions are in a chain.
class ColumnSweeps {
public:
  explicit ColumnSweeps(Emitter &e);

  /// All sweeps and all stores of the strip with that `number`.
  void emitStrip(const Int &number);
  /// The only sweep of a Column kernel, over one tile. Stores the partial results of its blocks.
  void emitTile(const Int &number, const Int &round);

  const ColumnTile tile;

private:
  using UseBlock = llvm::function_ref<void(const Int &block, const Int &column, Values sums)>;

  Point enterStrip(const Int &strip);
  Exchange termsOf(const Reductions &reductions);
  Int positionOf(const Int &row, const Int &column);
  void runRound(const Point &strip, const Sweep &sweep, const Int &round);
  void sumBlocks(const Reductions &reductions, UseBlock use);
  Values reduce(const Point &strip, const Sweep &sweep);

  Emitter &e;
  gk::Size rows, blocksPerTile;
  Rounds rounds;
  /// The thread's place in a step.
  Int row, column;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_COLUMNSWEEPS_H
