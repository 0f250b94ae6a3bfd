// The tiles that transposed operands go through: their size, their loading and their prefetching.

#ifndef OPWELD_CODEGEN_CPU_TRANSPOSE_TILETRANSPOSE_H
#define OPWELD_CODEGEN_CPU_TRANSPOSE_TILETRANSPOSE_H

#include "codegen/cpu/emit/SmallDivisor.h"

namespace opweld::codegen::cpu {

/// The sides of a Transpose kernel's tiles. Unless it takes a whole loop, a side is a multiple of
/// `kLongVector`.
gk::Size tileHeight(const Emitter &e);
gk::Size tileWidth(const Emitter &e, const gk::Size &height);

/// The fewest iterations in a piece of `side` of a loop over `axes`, as far as is known.
int64_t minPieceLength(const Emitter &e, const gk::AxisList &axes, const gk::Size &side);

/// A tile is read from memory while it is transposed, and written while it is computed on. To keep
/// memory busy both ways, each of the two prefetches half of what the next tile will read.
class TilePrefetcher {
public:
  /// Tiles have `height` rows. The next starts at `row` and `column`, and at `outer` of that loop.
  TilePrefetcher(Emitter &e, const gk::Size &height, const gk::Size &width, Int outer, Int row,
                 Int column);

  /// For `count` elements that have `position` others of this tile before them.
  void whileTransposing(gk::NodeId load, const Int &position, int64_t count) const {
    prefetch(load, position / 2, count / 2);
  }
  void whileComputing(gk::NodeId load, const Int &position) const {
    prefetch(load, (elements + position) / 2, e.b.lanes / 2);
  }

private:
  void prefetch(gk::NodeId load, const Int &position, int64_t count) const;

  Emitter &e;
  SmallDivisor divisor;
  Int height, elements, outer, row, column;
};

struct TileView {
  Range rows, columns;
  /// What their lengths are known to reach.
  int64_t minRows = 0, minColumns = 0;
};

/// Transposes what load `id` reads in a tile of the middle and inner loops, so that the tile's rows
/// lie `stride` apart from `to` on. There must be room for 16 of them.
void transposeLoad(Emitter &e, gk::NodeId id, const TileView &tile,
                   const TilePrefetcher &prefetcher, const Pointer &to, const Int &stride);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_TRANSPOSE_TILETRANSPOSE_H
