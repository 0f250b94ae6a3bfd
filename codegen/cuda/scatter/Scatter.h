// The forms of a scatter with many indices, and what all forms share.

#ifndef OPWELD_CODEGEN_CUDA_SCATTER_SCATTER_H
#define OPWELD_CODEGEN_CUDA_SCATTER_SCATTER_H

#include "codegen/common/Accumulator.h"
#include "codegen/common/Elementwise.h"
#include "codegen/cuda/scatter/Destinations.h"
#include "ir/MapKind.h"

namespace opweld::codegen::cuda {

inline const gk::Node &scatterOf(const gk::Body &body) {
  return body.nodes[body.serials().front()];
}

/// The arithmetic on a thread's vector of the columns.
struct Scatter {
  Scatter(Emitter &e, const Destinations &to)
      : e(e), to(to), node(scatterOf(e.body)), op(*node.as<gk::SerialNode>()),
        sum(e.b, op, node.type), lanes(to.lanes > 1 ? to.lanes : 0) {}

  mlir::Value identity() const {
    return emitConstant(e.b, gk::identityOf(op.kind, node.type), lanes);
  }
  mlir::Value sourceAt(Point &point) const {
    return e.splat(point, e.value(point, node.operands[0]));
  }
  /// One step within a block, which rounds to the element type.
  mlir::Value add(mlir::Value block, mlir::Value element) const {
    return emitMap(e.b, gk::combinerOf(op.kind), {block, element}, node.type, node.type);
  }
  Lanes toPayload(mlir::Value element) const;
  mlir::Value fromPayload(Lanes payload) const;
  /// Stores all that the kernel makes of `result`.
  void store(const Point &line, const Int &row, mlir::Value result) const;

  Emitter &e;
  const Destinations &to;
  const gk::Node &node;
  const gk::SerialNode &op;
  Accumulator sum;
  /// 0 for scalars.
  int64_t lanes;
};

/// Where each element has an index of its own, its entry carries its value and not its position.
Sort sortOfScatter(const Destinations &to, const gk::Node &scatter, const gk::Size &isTaken);

// Each of these is 1 or 0.

/// Whether the results of a line can be *bins* in shared memory.
gk::Size fitsBins(const Destinations &to, const gk::Node &scatter);
/// Whether the lines suit `addShortLines`.
gk::Size fitsBlock(const Destinations &to, const gk::Node &scatter);
/// Whether there are many more results than elements, which have an index each. The forms that sort
/// then store only the results that are reached, and need `addFill` before them.
gk::Size isSparse(const Destinations &to);

// Each of these adds its steps for the sizes at which `isTaken` is 1.

void addFill(Steps &steps, const Destinations &to, const gk::Size &isTaken);
void addShortLines(Steps &steps, const Destinations &to, const gk::Node &scatter,
                   const gk::Size &isTaken);
void addBins(Steps &steps, const Destinations &to, const gk::Node &scatter,
             const gk::Size &isTaken);
void addSegmentSums(Steps &steps, const Destinations &to, const gk::Node &scatter,
                    const gk::Size &isTaken);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SCATTER_SCATTER_H
