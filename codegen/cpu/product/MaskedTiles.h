// Finds the rows of a tile whose products cannot change a result.
//
// Under a causal mask, half of attention's scores become −∞ whatever they were, and half of its
// weights are zero. The mask is often data, so a kernel checks at run time:
//
// - *Masked results.* What follows the sum is computed for −2⁹⁰ and for 2⁹⁰ in its place. Adding,
//   scaling, rounding and selecting are monotonic, so if both give the same number, so does every
//   sum between them. The true sum is one of those if no operand is above 2²⁴.
// - *Zero rows.* Zeros times finite numbers add nothing. A wholly masked row is NaN after its
//   softmax, or uniform, and so is never skipped.
//
// An infinite or NaN key or value fails the check of the operands, and its tile is computed.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_MASKEDTILES_H
#define OPWELD_CODEGEN_CPU_PRODUCT_MASKEDTILES_H

#include "codegen/cpu/product/Runs.h"

namespace opweld::codegen::cpu {

enum class Skipping : uint8_t { None, MaskedResults, ZeroRows };

/// Whether what a contraction stores can be the same for every sum.
bool mayMaskResults(const gk::Body &body, const gk::Schedule &schedule);

/// 1 if the operand of `rows` allows their results to be masked, and else 0.
Int isModerate(Emitter &e, const Span &rows, const Span &depth);

/// `rows` without those at either end whose products over `depth` can be taken as zero. For masked
/// results, they must be moderate.
Range rowsToMultiply(Emitter &e, Skipping skipping, const Span &rows, const Span &columns,
                     const Span &depth);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_MASKEDTILES_H
