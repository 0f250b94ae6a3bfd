// The sweeps of a team of threads over one row: the runs of the inner loop that belong together.

#ifndef OPWELD_CODEGEN_CUDA_ROWSWEEPS_H
#define OPWELD_CODEGEN_CUDA_ROWSWEEPS_H

#include "codegen/cuda/Rounds.h"
#include "codegen/cuda/Teams.h"

namespace opweld::codegen::cuda {

/// A crew adds up a chunk in registers, and leaves its 16 lanes in shared memory. Each crew of the
/// team then adds all the chunks of the round for itself, so every thread ends with the result.
class RowSweeps {
public:
  RowSweeps(Emitter &e, const RowTeam &team, bool staysInRegisters);

  /// Sees each step of the last sweep: its point, its round and its number.
  using Observer = llvm::function_ref<void(Point &, const Int &round, const Int &step)>;
  /// All sweeps and all stores of `row`.
  void emitRow(Point row, Observer observe = {});
  /// One sweep over one part of `row`. Stores its partial results at `position`.
  void emitPart(Point row, unsigned sweepNumber, const Int &part, const Int &position);

  bool staysInRegisters() const { return rounds.staysInRegisters; }

  const RowTeam team;
  /// The team's number in the block, and the thread's in the team. Threads that are left over are
  /// in the last team, with nothing to do.
  Int number, rank;

private:
  Values runRound(const Point &row, const Sweep &sweep, const Int &round);
  void runRounds(const Point &row, const Sweep &sweep, const Int &first, const gk::Size &count);
  void publish(const Reductions &reductions, mlir::ValueRange chunk);
  Values addPiece(const Reductions &reductions, const Int &piece, mlir::ValueRange block);
  Values sumBlock(const Point &row, const Sweep &sweep, const Int &band, const Int &piece);
  Values reduce(const Point &row, const Sweep &sweep);

  Emitter &e;
  Rounds rounds;
  Observer observer;
  /// A block's lanes lie in the first `holders` threads of each crew, `heldLanes` in each.
  int64_t blockLanes, holders, heldLanes;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_ROWSWEEPS_H
