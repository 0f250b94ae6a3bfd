// The innermost loop of a product with many rows: a few rows times a panel, summed in registers.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_REGISTERTILE_H
#define OPWELD_CODEGEN_CPU_PRODUCT_REGISTERTILE_H

#include "codegen/cpu/product/SplatSide.h"
#include "codegen/cpu/product/TileSums.h"

namespace opweld::codegen::cpu {

class RegisterTile {
public:
  /// Gives the registers of a step, which it gets as `SplatSide::Step` does.
  using Vectors = llvm::function_ref<Values(Int, Int, int64_t)>;

  RegisterTile(Emitter &e, int64_t rows, int64_t width);

  Values zeros() const;
  /// The registers of a step whose columns lie side by side, `offset` elements behind `start`.
  Values loadStep(const Pointer &start, int64_t offset) const;
  /// The sums of the current block, row by row from `row` on.
  Values multiply(SplatSide &splats, const Int &row, bool unrolls, llvm::ArrayRef<Pointer> ahead,
                  Vectors vectors) const;
  /// Adds them as block `number` to the sums at `offset`, whose rows lie `pitch` apart.
  void addTo(const TileSums &sums, const Int &number, const Int &offset, int64_t pitch,
             mlir::ValueRange values) const;

  /// Of a register.
  int64_t lanes() const { return e.b.set->registerBytes / wordBytes(element); }

private:
  Emitter &e;
  mlir::Type element;
  int64_t rows, width;
};

/// Fetches what the consumers load and store for the tile at `column` that lies `down` rows into
/// `group`. It arrives while the tile's last block is summed.
void prefetchForConsumers(Emitter &e, const Tiling &tiling, const Span &group, const Int &down,
                          const Int &column);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_REGISTERTILE_H
