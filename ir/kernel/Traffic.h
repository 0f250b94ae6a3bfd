// The bytes that a kernel must move.

#ifndef OPWELD_IR_KERNEL_TRAFFIC_H
#define OPWELD_IR_KERNEL_TRAFFIC_H

#include "ir/kernel/Stage.h"

namespace opweld::gk {

/// Each load and store counts its elements once: a broadcast, a later sweep or the next tap of a
/// stencil finds them in cache.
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
    llvm::SmallVector<std::pair<const Node *, Size>> streams;
    for (const Node &node : body.nodes) {
      const auto *load = node.as<LoadNode>();
      if (!load || !llvm::is_contained(counted, body.inputs[load->input]))
        continue;
      auto *stream =
          llvm::find_if(streams, [&](auto &one) { return goTogether(*one.first, node); });
      (stream == streams.end() ? streams.emplace_back(&node, 0) : *stream).second +=
          body.extentOf(node.axes);
    }
    for (const auto &[node, count] : streams)
      read += min(count, elementCount(body.inputs[node->as<LoadNode>()->input])) *
              byteWidth(node->type);
  }

  /// Whether two loads go through one tensor side by side, as the taps of a stencil do. Computed
  /// positions, such as those of a mirrored margin, are taken to.
  static bool goTogether(const Node &first, const Node &second) {
    const LoadNode &a = *first.as<LoadNode>();
    const LoadNode &b = *second.as<LoadNode>();
    return a.input == b.input &&
           (a.index.axes == b.index.axes || !a.index.nodes.empty() || !b.index.nodes.empty());
  }
};

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_TRAFFIC_H
