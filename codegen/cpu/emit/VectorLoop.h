// The innermost loop of every schedule: whole vectors, then a masked rest.

#ifndef OPWELD_CODEGEN_CPU_EMIT_VECTORLOOP_H
#define OPWELD_CODEGEN_CPU_EMIT_VECTORLOOP_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// A core overlaps few iterations of a long chain of arithmetic. Vectors of several registers put
/// independent chains side by side, and store whole cache lines of narrow elements.
int64_t lanesOfMainLoop(const Emitter &e);

/// Runs `body` for the vectors of `range`, a part of the inner loop. It must start on a multiple of
/// `e.maxLanes()`, and end on one or with the loop: a caller that cuts finer calls `limitLanes`.
/// Lane k always holds the iterations k mod the vector's length, as reductions need. If the
/// loop has no axes, `body` runs once, on scalars.
Values forVectors(Emitter &e, const Range &range, mlir::ValueRange carried,
                  llvm::function_ref<Values(mlir::ValueRange)> body);

/// The first of `stores` that streams, if the loop's vectors may start anywhere to suit it.
std::optional<unsigned> storeToAlign(const Emitter &e, llvm::ArrayRef<unsigned> stores);

/// `forVectors` where lanes and order do not matter. If there is a store to align, the vectors
/// start where that is aligned, and `range` may start and end anywhere.
void forVectors(Emitter &e, const Range &range, llvm::ArrayRef<unsigned> stores,
                llvm::function_ref<void()> body);

/// The same with one copy of the body, for a loop that takes little of the time.
void forMaskedVectors(Emitter &e, const Range &range, llvm::function_ref<void()> body);

/// A task is a piece of `kElementsPerTask` iterations of the inner loop, at one point of the outer
/// one. `body` runs at that point, and gets the piece's number. Returns the task count.
gk::Size forPieces(Emitter &e, llvm::function_ref<void(const Int &)> body);
Range rangeOfPiece(Emitter &e, const Int &piece);

/// A task is `width` iterations of the inner loop at one point of `outer`. `body` gets that
/// point, and runs for each vector, or once if there is no inner loop. Returns the task count.
gk::Size forStrips(Emitter &e, int64_t width, const gk::AxisList &outer,
                   llvm::function_ref<void(Int)> body);

/// The loads that read each element of a tensor once, along the inner loop. If the kernel is too
/// small to prefetch, there are none.
llvm::SmallVector<gk::NodeId> loadsToPrefetch(const Emitter &e);
/// Where those loads read at other counters of some loops.
llvm::SmallVector<Pointer> addressesToPrefetch(Emitter &e, llvm::ArrayRef<Loop> at);
/// The lines at the ends of a streamed `range` are only partly its own, so they are written through
/// the cache, and every later store waits for them. This fetches them for the loops' counters `at`.
void prefetchEnds(Emitter &e, const Range &range, llvm::ArrayRef<unsigned> stores,
                  llvm::ArrayRef<Loop> at);
/// Prefetches what those loads read `bytes` further on.
void prefetchAhead(Emitter &e, int64_t bytes);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_EMIT_VECTORLOOP_H
