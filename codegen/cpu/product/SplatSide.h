// Finds the elements of the operand that a product splats, for a few rows and a block of the depth.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_SPLATSIDE_H
#define OPWELD_CODEGEN_CPU_PRODUCT_SPLATSIDE_H

#include "codegen/cpu/product/Tiling.h"

namespace opweld::codegen::cpu {

class SplatSide {
public:
  /// Gets the start of a run within the block, a step within the run as a counter plus a constant,
  /// the address of each row's element, and the carried values.
  using Step =
      llvm::function_ref<Values(Int, Int, int64_t, llvm::ArrayRef<Pointer>, mlir::ValueRange)>;

  SplatSide(Emitter &e, const Tiling &tiling, const SplatReading &reading);

  /// Each comes before what is read within it. A group has up to `Tiling::groupRows`.
  void startChunk(const Span &chunk);
  void startBlock(const Span &rows, const Span &steps, const Int &isRead = 1);

  /// Goes through the block for a tile of `rows` from `first` on. Rows past the group's end repeat
  /// its last one. Only a loop that it `unrolls` prefetches.
  Values forSteps(const Int &first, int64_t rows, bool unrolls, llvm::ArrayRef<Pointer> ahead,
                  mlir::ValueRange carried, Step step);
  /// The same addresses for one step of the depth, where the block is a single run.
  llvm::SmallVector<Pointer> elementsAt(const Int &first, const Int &step);

  /// Fetches share `number` of `shares` of the rows and steps that come next, or returns the lines
  /// that `forSteps` is to fetch `ahead`.
  llvm::SmallVector<Pointer> prefetch(const Int &row, int64_t rows, const Int &step,
                                      const Int &number, int64_t shares);

private:
  llvm::SmallVector<Pointer> startsOf(const Int &first, const Int &step);
  Values alongRun(const Int &first, const Range &run, bool unrolls, llvm::ArrayRef<Pointer> ahead,
                  mlir::ValueRange carried, Step step);
  Int stride();

  Emitter &e;
  const Tiling &tiling;
  const SplatReading &reading;
  /// The packed rows, the table of offsets, or zeros.
  Pointer memory;
  Int chunkBegin;
  Span group, block;
  int64_t tileRows;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_SPLATSIDE_H
