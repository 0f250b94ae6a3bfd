// The tree in which the blocks of a product are added (`ir/SumOrder.h`), for a tile of results.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_TILESUMS_H
#define OPWELD_CODEGEN_CPU_PRODUCT_TILESUMS_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// Each level has one open node at a time, and so one tile in scratch memory.
class TileSums {
public:
  /// For tiles of `elements`, and sums of at most `maxLeaves`.
  TileSums(Emitter &e, mlir::Type element, int64_t elements, const gk::Size &maxLeaves);

  /// Adds the vectors `values` of leaf `number` to the lowest node, at `offsets` from `first`.
  void add(const Int &number, const Int &first, llvm::ArrayRef<Int> offsets,
           mlir::ValueRange values) const;
  /// Closes the nodes that leaf `number` of `leaves` completes, for a `part` of the tile.
  void carry(const Int &number, const Int &leaves, const Range &part) const;
  /// The sums, after the last leaf.
  Pointer root() const { return tiles + (e.size(levels) - 1) * elements; }

private:
  void addTo(const Pointer &tile, const Int &child, llvm::ArrayRef<Int> offsets,
             mlir::ValueRange values) const;

  Emitter &e;
  mlir::Type element;
  int64_t elements;
  gk::Size levels;
  bool hasOneLeaf;
  Pointer tiles;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_TILESUMS_H
