// The bytes that a kernel must move.

#ifndef OPWELD_IR_KERNEL_TRAFFIC_H
#define OPWELD_IR_KERNEL_TRAFFIC_H

#include "ir/kernel/Stage.h"

namespace opweld::gk {

/// Each load and store counts its elements once: a broadcast or a later sweep finds them in cache.
struct Traffic {
  Size read;
  Size written;

  explicit Traffic(const Body &body) {
    addLoads(body, body.inputs);
    for (const Store &store : body.stores)
      written += body.extentOf(store.layout) * byteWidth(body.nodes[store.value].type);
  }

  /// Handovers stay in cache, so only the results that are `stored` count.
  Traffic(llvm::ArrayRef<Stage> stages, llvm::ArrayRef<mlir::Value> stored) {
    llvm::SmallVector<mlir::Value> inputs = inputsOf(stages);
    for (const Stage &stage : stages)
      addLoads(stage.body, inputs);
    for (const Stage &stage : stages)
      for (auto [store, result] : llvm::zip(stage.body.stores, stage.results))
        if (llvm::is_contained(stored, result))
          written += stage.body.extentOf(store.layout) * byteWidth(elementOf(result));
  }

private:
  void addLoads(const Body &body, llvm::ArrayRef<mlir::Value> counted) {
    for (const Node &node : body.nodes)
      if (const auto *load = node.as<LoadNode>();
          load && llvm::is_contained(counted, body.inputs[load->input]))
        read += min(body.extentOf(node.axes), elementCount(body.inputs[load->input])) *
                byteWidth(node.type);
  }
};

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_TRAFFIC_H
