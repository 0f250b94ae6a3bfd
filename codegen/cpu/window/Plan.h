// How the `window` schedule cuts a body into tasks, and lays out what a task packs.
//
// A reduction's operand *slides* if a kept axis p and a reduced axis t reach it only as
// u = stride·p + dilation·t. It is then a function of u alone, so a task computes it once for each
// u, and not once for each window that holds u. For a padded, depthwise convolution of a row:
//
//   the body          Σ over t < 3 of  (0 ≤ 2p + t − 1 < 8 ? x[2p + t − 1] : 0) · w[t]
//   a task packs      image[u] = 0 ≤ u − 1 < 8 ? x[u − 1] : 0
//   and then adds     image[2p + t] · w[t]
//
// Guards, casts and fused producers thus stay out of the inner loop, whose addresses differ by
// constants even where the sizes are known only at run time. The channels of a group slide as well:
// channel c of group g is at u = channels·g + c.

#ifndef OPWELD_CODEGEN_CPU_WINDOW_PLAN_H
#define OPWELD_CODEGEN_CPU_WINDOW_PLAN_H

#include "ir/kernel/Schedule.h"

namespace opweld::codegen::cpu {

/// A loop over results. Its iterations are single results, or for the last loop, vectors.
struct WindowLoop {
  /// One axis. The vectors may lie along two: the groups, and the few results of each.
  gk::AxisList axes;
  gk::Size extent;
  /// The results of one iteration.
  int64_t step = 1;
  /// The iterations of a task, and a bound on them.
  gk::Size length = 1;
  int64_t maxLength = 1;
  /// What an iteration adds to the place in the packed image and weights.
  int64_t imageStride = 0, weightStride = 0;

  gk::Size iterations() const { return ceilDiv(extent, step); }
  gk::Size blocks() const { return ceilDiv(iterations(), length); }
};

/// An axis of the packed image. A task needs its coordinates `scale`·i + [0, `reach`) for each of
/// its iterations i of `loop`, or without a loop, [0, `reach`).
struct PackedAxis {
  gk::Axis axis = 0;
  std::optional<size_t> loop;
  int64_t scale = 0, reach = 1;
  /// The reduced axis that moves along it, and by how much.
  std::optional<gk::Axis> tap;
  int64_t dilation = 1;
  /// In scratch memory.
  int64_t stride = 1;
};

struct WindowPlan {
  /// The plan for a register tile of at most `maxRows` vectors, or why `body` has no windows.
  static llvm::Expected<WindowPlan> of(const gk::Body &body, int64_t maxRows);

  /// How far from the first lane's element of the packed image that of `lane` is.
  int64_t laneOffset(int64_t lane) const {
    lane = std::min(lane, loops.back().step - 1);
    return lane / lanesPerGroup * groupStride + lane % lanesPerGroup * laneStride;
  }
  bool needsShuffles() const { return lanesPerGroup > 1 || groupStride > 1; }
  gk::Size tasks() const;

  gk::NodeId reduction = 0;
  /// The operand with more elements, and the other one of a product.
  gk::NodeId image = 0;
  std::optional<gk::NodeId> weights;
  /// The products or elements of one result.
  int64_t depth = 1;

  /// In the order of the result's axes.
  llvm::SmallVector<WindowLoop, 4> loops;
  /// A register tile is `rows` iterations of this loop, which all meet the same weights.
  size_t tileLoop = 0;
  gk::Size rows = 1;
  int64_t minRows = 1, maxRows = 1;
  /// The tile may also span `filters` iterations of this loop, which all meet the same pixels. It
  /// then goes through the lanes of its vectors a register at a time.
  std::optional<size_t> filterLoop;
  int64_t filters = 1;

  /// A packed task reads a few channels of many pixels, which is slower than reading whole rows.
  /// So where pixels are seldom used twice, the tile goes along the channels instead.
  enum class Reading : uint8_t {
    Packed,
    /// Only the weights are packed. The last vector is moved back to end with its loop.
    InPlace,
    /// No pixel is used twice and no weight differs. The tile is long, and in scratch memory.
    Streamed
  };
  Reading reading = Reading::Packed;

  /// The body in which `image` is a function of the packed axes.
  gk::Body packedBody;
  /// The last is contiguous.
  llvm::SmallVector<PackedAxis, 4> packedAxes;
  /// Where vectors lie along two axes, the lanes of each group. The strides are in the packed
  /// image.
  int64_t lanesPerGroup = 1, groupStride = 0, laneStride = 0;
  /// With a stride along the vectors, a line is packed as that many runs, `phaseStride` apart: the
  /// elements 0, 2, 4, … and then 1, 3, 5, … So a tap reads consecutive ones.
  int64_t phases = 1, phaseStride = 0;
  /// A weight takes a whole vector if the lanes differ in it, else one element. 0 for a constant.
  int64_t weightLanes = 0;
  int64_t imageElements = 0, weightElements = 0;
};

/// Whether a load under `root` would be a gather for vectors along `axes`.
bool gathersAlong(const gk::Body &body, gk::NodeId root, llvm::ArrayRef<gk::Axis> axes);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_WINDOW_PLAN_H
