// What the schedules of scans and segment sums share.

#ifndef OPWELD_CODEGEN_CUDA_SERIAL_H
#define OPWELD_CODEGEN_CUDA_SERIAL_H

#include "codegen/common/Accumulator.h"
#include "codegen/cuda/Emitter.h"

namespace opweld::codegen::cuda {

/// The kernel's one serial op.
struct Serial {
  explicit Serial(Emitter &e)
      : e(e), id(e.body.serials().front()), node(e.body.nodes[id]), op(*node.as<gk::SerialNode>()),
        sum(e.b, op, node.type), length(e.extent(op.axes.along)) {}

  Point along(const Point &owner, const Int &position) const {
    return e.enter(owner, op.axes.along, position, length);
  }
  mlir::Value emptyTotal() const { return sum.toTotal(sum.emptyPartial(0)); }
  mlir::Value addSource(Point &point, mlir::Value total) const {
    return sum.combine(total,
                       sum.toTotal(sum.lift(e.splat(point, e.value(point, node.operands[0])))));
  }
  void storeResults(Point &point, mlir::Value total) const {
    point.values[id] = sum.finish(total);
    e.storeAt(point, e.body.storesOver(node.axes));
  }
  /// An i64 operand, brought into [low, high].
  Int clamped(Point &point, unsigned operand, int64_t low, const gk::Size &high) const {
    Int value(e.b, e.value(point, node.operands[operand]));
    return {e.b, resize(e.b, max(min(value, e.size(high)), low).get(e.b), e.indexType)};
  }

  Emitter &e;
  gk::NodeId id;
  const gk::Node &node;
  const gk::SerialNode &op;
  Accumulator sum;
  gk::Size length;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SERIAL_H
