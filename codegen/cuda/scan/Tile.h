// A tile of a scan in shared memory.

#ifndef OPWELD_CODEGEN_CUDA_SCAN_TILE_H
#define OPWELD_CODEGEN_CUDA_SCAN_TILE_H

#include "codegen/cuda/Serial.h"
#include "codegen/cuda/TeamTree.h"
#include "codegen/cuda/scan/Tiling.h"

namespace opweld::codegen::cuda {

/// All threads move a tile in and out, in the order of memory. In between, a thread goes along each
/// *chain*: the elements of a line that are added one after another, which is a leaf of the tree if
/// there is one. Chains are numbered in the order [depth, leaf, width].
class ScanTile {
public:
  ScanTile(const Serial &scan, const ScanTiling &tiling, const Int &strip);

  /// Brings in tile `number` of the strip, padded with the identity.
  void load(const Int &number);
  /// The total of the chain that has the thread's id.
  mlir::Value total();
  /// Turns terms into results. A chain begins at `start`, and each result then adds `prefixes`.
  /// Returns where the chain with the thread's id has ended, if there is no other for the thread.
  mlir::Value scanChains(mlir::Value start, mlir::ValueRange prefixes);
  /// Takes the results out, as those of tile `number`.
  void store(const Int &number);

  /// Its teams are the chains of one line.
  TeamTree tree(int64_t levels);
  /// The line of the chain that has the thread's id, and whether there is such a line.
  std::pair<Int, Condition> line();

private:
  /// Calls `visit` for batches of the thread's vectors, with their positions in the tile.
  void
  forBatches(const Int &number, llvm::ArrayRef<gk::NodeId> roots,
             llvm::function_ref<void(llvm::MutableArrayRef<Point>, llvm::ArrayRef<Int>)> visit);
  /// Calls `visit` with the running total before and after each element of `chain`, and keeps what
  /// it returns, if anything, in the element's place.
  mlir::Value walk(const Int &chain, mlir::Value start,
                   llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)> visit);
  mlir::Value address(const Int &position, const Int &distance);
  mlir::Value swizzle(const Int &position);
  /// The elements that one access to shared memory moves.
  int64_t lanesPerAccess() const { return hasColumns ? lanes : 1; }

  const Serial &scan;
  Emitter &e;
  const ScanTiling &tiling;
  mlir::Type slotType;
  bool hasColumns;
  int64_t lanes;
  PowerOfTwo height, width, chainLength;
  Int elements, firstOuter, firstColumn;
  mlir::Value memory;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SCAN_TILE_H
