#ifndef OPWELD_PASSES_SIMPLIFY_BLOCKMOMENTS_H
#define OPWELD_PASSES_SIMPLIFY_BLOCKMOMENTS_H

#include "mlir/IR/Block.h"

namespace opweld {

/// Lets a mean and a variance over the leading axes read their operand once. While it is in cache,
/// each block of n rows gives its sum s, and about its own mean m the sums M = Σ (x − m)² and
/// e = Σ (x − m), which the rounding of m leaves. Then
///
///     Σ x = Σ s    and    Σ (x − μ)² = Σ (M + (m − μ)·(n·(m − μ) + 2e)).
///
/// That changes roundings, so it is done for all sizes alike, although few rows gain nothing.
/// Returns whether it changed anything. It leaves dead ops and needless views behind.
bool mergeBlockMoments(mlir::Block &graph);

} // namespace opweld

#endif // OPWELD_PASSES_SIMPLIFY_BLOCKMOMENTS_H
