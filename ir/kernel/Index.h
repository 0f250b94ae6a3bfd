// Index maps: positions in a tensor, as linear functions of a kernel's axes.
//
// A view moves no data. It only changes the position that is asked of its source, so a chain of
// views ends as one index in a load. Take a loop over a0 < 3 and a1 < 4, which visits position
// 4·a0 + a1 of a [3, 4] tensor. If that tensor is
//
//   a transpose of x[4, 3]        the load reads x at   a0 + 3·a1
//   a broadcast of x[4]                                 a1
//   columns 2 to 5 of x[3, 10]                          10·a0 + a1 + 2
//   a transpose of x[6, 2], reshaped                    %q + 2·%r
//
// The last is not linear in the axes: %q and %r are nodes that compute the quotient and the
// remainder of 4·a0 + a1 by 6. A gather's loaded index is such a node too.

#ifndef OPWELD_IR_KERNEL_INDEX_H
#define OPWELD_IR_KERNEL_INDEX_H

#include "ir/Size.h"

namespace opweld::gk {

/// One factor of a kernel's iteration space.
using Axis = unsigned;
/// Axes that together count through a range as digits do, the most significant first.
using AxisList = llvm::SmallVector<Axis, 4>;
/// Bit k stands for axis k.
using AxisSet = uint64_t;
constexpr unsigned kMaxAxes = 64;

inline AxisSet setOf(llvm::ArrayRef<Axis> axes) {
  AxisSet set = 0;
  for (Axis axis : axes)
    set |= AxisSet(1) << axis;
  return set;
}

using NodeId = unsigned;

/// offset + Σ axis·stride + Σ node·stride. The nodes are integers that the kernel computes, for
/// what is not linear in the axes.
struct Index {
  struct Term {
    unsigned id = 0;
    Size stride;
    bool operator==(const Term &) const = default;
  };
  /// Sorted by id, and without strides of 0.
  using Terms = llvm::SmallVector<Term, 3>;

  Size offset;
  Terms axes;
  Terms nodes;
  /// A bool node. Where it is false the position means nothing, and a load gives any value without
  /// reading.
  std::optional<NodeId> guard;

  /// Counts through `layout` in row-major order.
  static Index rowMajor(llvm::ArrayRef<Axis> layout, llvm::ArrayRef<Size> extents);
  /// Adds `other` times `factor`. The guard stays as it is.
  void add(const Index &other, const Size &factor = 1);
  Size strideOf(Axis axis) const;
  bool operator==(const Index &) const = default;
};

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_INDEX_H
