// Emits a part of a product, in the form that its tiling has.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_PRODUCT_H
#define OPWELD_CODEGEN_CPU_PRODUCT_PRODUCT_H

#include "codegen/cpu/product/MaskedTiles.h"
#include "codegen/cpu/product/Tiling.h"

namespace opweld::codegen::cpu {

/// The results that one call of a form computes, at the current point of the outer loop.
struct ProductPart {
  /// The depth starts on a block, and has at most `maxDepth` steps.
  Span rows, columns, depth;
  gk::Size maxDepth;
  /// Called with the contraction's node defined, for a vector of results along the inner loop. It
  /// gets the counters of the middle loop, and of the inner loop for lane 0.
  llvm::function_ref<void(Int, Int)> use;
  Skipping skipping = Skipping::None;
};

void emitPacked(Emitter &e, const Tiling &tiling, const ProductPart &part);
void emitPrepacked(Emitter &e, const Tiling &tiling, const ProductPart &part);
void emitStreamed(Emitter &e, const Tiling &tiling, const ProductPart &part);
/// The one of those that the tiling names.
void emitProduct(Emitter &e, const Tiling &tiling, const ProductPart &part);

/// Hands finished sums, whose rows lie `pitch` apart, to `part.use`. If the tiling is swapped,
/// there must be memory for a multiple of `kLanes` rows, up to `kGroupRows`.
void useSums(Emitter &e, const Tiling &tiling, const ProductPart &part, const Span &rows,
             const Span &columns, const Pointer &sums, int64_t pitch);

/// Runs `emit` for the tiling that suits the run-time sizes, and returns what it gave for that one.
gk::Size withTiling(Emitter &e, ProductSetting setting,
                    llvm::function_ref<gk::Size(const Tiling &)> emit);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_PRODUCT_H
