// Windows over an image whose channels are last, read where it lies.
//
// A task is a tile of neighbouring positions in one row, for a block of channels. It lists the
// address of each pixel under the tile, or for padding that of a line of the fill value. Then it
// goes through the channels a register at a time. Each pixel is loaded once and meets all the
// tile's windows that hold it, and the consumers run on the registers.

#ifndef OPWELD_CODEGEN_CPU_WINDOW_SLIDING_H
#define OPWELD_CODEGEN_CPU_WINDOW_SLIDING_H

#include "codegen/cpu/emit/Emitter.h"
#include "codegen/cpu/window/Plan.h"

namespace opweld::codegen::cpu {

struct SlidingPlan {
  /// None unless the image is a plain load along the channels, but for its padding and casts.
  static std::optional<SlidingPlan> of(const gk::Body &body, const WindowPlan &windows,
                                       int64_t registers);

  /// A pixel of one line under the tile, and the places in the tile and in the line of taps that
  /// meet it.
  using Pixel = llvm::SmallVector<std::pair<int64_t, int64_t>, 4>;

  gk::NodeId load = 0;
  /// The load, or the select that pads it.
  gk::NodeId padded = 0;
  gk::AxisList outer;
  gk::Axis position = 0, channel = 0;
  /// The taps are `lines` of `tap`.
  gk::AxisList lines;
  gk::Axis tap = 0;
  int64_t tile = 1;
  llvm::SmallVector<Pixel> pixels;
  /// The channels of a task.
  gk::Size block;
  gk::Size blocks, tiles, tasks;
};

void emitSliding(Emitter &e, const WindowPlan &windows, const SlidingPlan &plan);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_WINDOW_SLIDING_H
