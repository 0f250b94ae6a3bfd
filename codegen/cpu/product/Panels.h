// Weights that were packed once, before the first call.
//
// They lie as [panel, step, lane]: the `kPanelWidth` columns of a panel side by side, and its steps
// one after the other. So a product reads each panel as one stream, with no transposes, whatever
// its registers. `Weights.h` asks for that layout, and this file finds it again in a load's index.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_PANELS_H
#define OPWELD_CODEGEN_CPU_PRODUCT_PANELS_H

#include "codegen/cpu/product/Runs.h"

namespace opweld::codegen::cpu {

constexpr int64_t kPanelWidth = 16;

struct PanelLoad {
  gk::NodeId id = 0;
  /// The consecutive steps that share an element: 2 for int4, and a group for its scale.
  int64_t repeats = 1;

  /// If the node is a load from panels across `lanes`.
  static std::optional<PanelLoad> of(const gk::Body &body, gk::NodeId id, const gk::AxisList &lanes,
                                     const gk::AxisList &steps);
};

/// Reads `width` columns, from a multiple of that on. Those past the end hold any values.
class PanelReader {
public:
  PanelReader(Emitter &e, const PanelLoad &load, const Loop &firstColumn, int64_t width,
              const gk::AxisList &steps);

  /// How many elements step `base` + `member` lies behind step 0. `base` is a multiple of `count`.
  Int offsetOf(const Int &base, int64_t count = 1, int64_t member = 0) const;
  /// In register form, as vectors of `lanes`.
  Values vectorsAt(const Int &offset, int64_t lanes) const;
  /// One cache line of each panel.
  void prefetch(const Int &offset) const;
  int64_t elementBytes() const { return starts.front().elementBytes(); }

  PanelLoad load;

private:
  Emitter &e;
  int64_t width;
  /// Step 0 of each panel.
  llvm::SmallVector<Pointer, 4> starts;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_PANELS_H
