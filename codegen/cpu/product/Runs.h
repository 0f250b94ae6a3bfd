// Vectors along a part of a loop over several axes.
//
// The summed loop of a convolution counts through (row, column, channel), and its image is
// contiguous along the last two only. Such a stretch is a *run*. A vector that stays within one
// takes a plain load, where one across a border would take a gather.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_RUNS_H
#define OPWELD_CODEGEN_CPU_PRODUCT_RUNS_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// A part of a loop. It starts on a multiple of `granule`, and ends on one or with the loop.
struct Span {
  gk::AxisList axes;
  Range range;
  int64_t granule = 1;

  static Span whole(Emitter &e, const gk::AxisList &axes) {
    return {axes, {0, e.extent(axes)}, kAnyGranule};
  }
  /// A multiple of every tile's sides.
  static constexpr int64_t kAnyGranule = 3 * 5 * 4096;

  Int length() const { return range.end - range.begin; }
  /// Whether it is known to start and end on multiples of `step`.
  bool isMadeOf(const gk::Body &body, int64_t step) const {
    return granule % step == 0 && body.extentOf(axes).exactDiv(step);
  }
  /// The `step` iterations from `begin` on, which is a multiple of them into this span.
  Span part(const Int &begin, int64_t step) const;
};

/// Cuts `span`, which has at most `maxLength` iterations, into parts of `step`. An empty span is
/// one part.
void forParts(Builder &b, const Span &span, int64_t step, const gk::Size &maxLength,
              llvm::function_ref<void(const Span &)> body);

/// The runs in which some values are best computed.
struct Runs {
  /// The last axes of the loop.
  gk::AxisList axes;
  /// On a nominal core, for each `kLanes` iterations.
  double cycles = 0;

  /// For `roots` and `stores` of `body`, along a loop over `loop`.
  static Runs of(const gk::Body &body, llvm::ArrayRef<gk::NodeId> roots,
                 llvm::ArrayRef<unsigned> stores, const gk::AxisList &loop);
};

/// `roots` and what they are computed from, short of a reduction's operands.
llvm::SmallVector<gk::NodeId> nodesUnder(const gk::Body &body, llvm::ArrayRef<gk::NodeId> roots);

/// Whether lanes along `axes` need a gather for `index`, wherever the vector starts.
bool isScattered(const gk::Body &body, const gk::Index &index, llvm::ArrayRef<gk::Axis> axes);
/// The steps for which `index` stays on one element, if it then goes on by `stride`.
std::optional<int64_t> repeatsAlong(const gk::Body &body, const gk::Index &index,
                                    const gk::AxisList &steps, int64_t stride);
/// What `kLanes` of `node` cost along `axes`, in cycles of a nominal core.
double cyclesOf(const gk::Body &body, const gk::Node &node, llvm::ArrayRef<gk::Axis> axes);

/// Prefetches the line that each load under `roots`, and each of `stores`, has at a point of two
/// loops, if it is a matrix that lies along the second.
void prefetchMatrices(Emitter &e, llvm::ArrayRef<gk::NodeId> roots, llvm::ArrayRef<unsigned> stores,
                      const Loop &across, const Loop &along);

/// Runs `body` for the vectors of `span`, in ascending order. It gets the distance of lane 0 from
/// the span's start. A loop without axes is one scalar.
Values forRunVectors(Emitter &e, const Span &span, const Runs &runs, mlir::ValueRange carried,
                     llvm::function_ref<Values(Int, mlir::ValueRange)> body,
                     int64_t lanes = kLanes);
void forRunVectors(Emitter &e, const Span &span, const Runs &runs,
                   llvm::function_ref<void(Int)> body, int64_t lanes = kLanes);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_RUNS_H
