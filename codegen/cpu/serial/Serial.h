// What the schedules of serial ops share. Each result has one owner, who goes along the middle
// loop in order, so there are no atomics.

#ifndef OPWELD_CODEGEN_CPU_SERIAL_SERIAL_H
#define OPWELD_CODEGEN_CPU_SERIAL_SERIAL_H

#include "codegen/cpu/reduce/Totals.h"

namespace opweld::codegen::cpu {

/// The kernel's one serial op.
struct Serial {
  explicit Serial(Emitter &e)
      : e(e), id(e.body.serials().front()), node(e.body.nodes[id]), op(*node.as<gk::SerialNode>()),
        sum(e.b, op, node.type), stores(e.body.storesOver(node.axes)) {
    e.limitLanes(kLanes);
  }

  bool hasLanes() const { return !e.schedule.inner.empty(); }
  /// Whether the order needs more than one block.
  bool needsTree() const {
    return !sum.isExact() && gk::exceeds(e.body.extentOf(e.schedule.middle), kRowsPerBlock) != 0;
  }
  /// The most blocks that one result can have.
  gk::Size maxBlocks() const { return ceilDiv(e.body.extentOf(e.schedule.middle), kRowsPerBlock); }
  mlir::Value emptyTotal() const {
    return sum.toTotal(sum.emptyPartial(hasLanes() ? e.b.lanes : 0));
  }
  mlir::Value addSource(mlir::Value total) const {
    mlir::Value source = hasLanes() ? e.vector(node.operands[0]) : e.value(node.operands[0]);
    return sum.combine(total, sum.toTotal(sum.lift(source)));
  }
  void storeResults(mlir::Value total) const {
    e.define(id, sum.finish(total));
    e.store(stores);
  }

  Emitter &e;
  gk::NodeId id;
  const gk::Node &node;
  const gk::SerialNode &op;
  Accumulator sum;
  llvm::SmallVector<unsigned> stores;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_SERIAL_SERIAL_H
