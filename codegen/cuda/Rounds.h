// Takes a thread through the steps of a round, and keeps what later sweeps need: in registers, or
// else in shared memory as far as that goes. Only the rest is read again.

#ifndef OPWELD_CODEGEN_CUDA_ROUNDS_H
#define OPWELD_CODEGEN_CUDA_ROUNDS_H

#include "codegen/cuda/Reductions.h"

namespace opweld::codegen::cuda {

using Sweep = SweepOf<Reductions>;

/// The loads that several sweeps need and that no other block shares.
struct RepeatedLoads {
  RepeatedLoads(const gk::Body &body, const gk::Schedule &loops);

  /// What a block would like to keep of `rounds` that take `elements` each. It is 0 if shared
  /// memory could hold only a small part, which is not worth a multiprocessor's other blocks.
  gk::Size bytesToKeep(const gk::Size &rounds, const gk::Size &elements) const;
  /// The bytes that the kernel reads again on the nominal device, where `taken` bytes of shared
  /// memory have other uses.
  gk::Size bytesReadAgain(const gk::Size &rounds, const gk::Size &elements, int64_t taken) const;

  llvm::SmallVector<gk::NodeId> ids;
  /// For one element: of them all, and of their uses after the first.
  int64_t bytes = 0, laterBytes = 0;
  gk::Size points;
};

/// For each node, how many sweeps compute it if nothing is kept.
llvm::SmallVector<int64_t> sweepsThatNeed(const gk::Body &body, const gk::Schedule &loops);

/// Whether a thread can hold `elements` from sweep to sweep.
bool fitsRegisters(const gk::Body &body, const gk::Schedule &loops, int64_t elements);

class Rounds {
public:
  /// The point of a step, whose number is below `reach`.
  using Enter = llvm::function_ref<Point(const Int &step, int64_t reach)>;
  using Visit = llvm::function_ref<Values(Point &, const Int &step, mlir::ValueRange carried)>;

  /// For `count` rounds of `steps`, which is at most the power of two `maxSteps`. Steps between
  /// the two must lie past the end. With `staysInRegisters`, both counts are fixed, the first at 1.
  /// A `count` of 0 keeps nothing, for sweeps that are in different grids.
  Rounds(Emitter &e, const gk::Size &count, const gk::Size &steps, int64_t maxSteps, int64_t lanes,
         bool staysInRegisters);

  /// Visits the steps of `round`, and makes the sweep's stores. `owner` is the row or the strip. A
  /// round that stays in registers must be run outside any loop or branch of its sweeps.
  Values run(const Point &owner, const Sweep &sweep, const Int &round, Enter enter,
             mlir::ValueRange carried, Visit visit);

  const std::vector<Sweep> sweeps;
  const bool staysInRegisters;

private:
  Values runInRegisters(const Point &owner, const Sweep &sweep, Enter enter, Values carried,
                        Visit visit);
  void fetch(llvm::MutableArrayRef<Point> points, const Sweep &sweep, const Int &round,
             const Int &firstStep);

  Emitter &e;
  gk::Size count, steps;
  int64_t maxSteps, lanes;
  RepeatedLoads repeated;
  /// Those of `repeated` that an earlier sweep has fetched.
  llvm::SmallVector<gk::NodeId> seen;
  llvm::SmallVector<Point, 0> kept;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_ROUNDS_H
