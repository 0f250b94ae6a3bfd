#ifndef OPWELD_PASSES_SIMPLIFY_BLOCKMOMENTS_H
#define OPWELD_PASSES_SIMPLIFY_BLOCKMOMENTS_H

#include "mlir/IR/Block.h"

namespace opweld {

/// Lets a mean and a variance over the leading axes read their operand once. Each block of rows
/// gives its sum s and its squares M about its own mean m while it is in cache, and for n rows each
///
///     Σ x = Σ s    and    Σ (x − μ)² = Σ (M + n·(m − μ)²).
///
/// Returns whether it changed anything. It leaves dead ops and needless views behind.
bool mergeBlockMoments(mlir::Block &graph);

} // namespace opweld

#endif // OPWELD_PASSES_SIMPLIFY_BLOCKMOMENTS_H
