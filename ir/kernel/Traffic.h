// The bytes that a kernel must move.

#ifndef OPWELD_IR_KERNEL_TRAFFIC_H
#define OPWELD_IR_KERNEL_TRAFFIC_H

#include "ir/kernel/Body.h"

namespace opweld::gk {

/// Each load and store counts its elements once: a broadcast or a later sweep finds them in cache.
struct Traffic {
  Size read;
  Size written;

  explicit Traffic(const Body &body) {
    for (const Node &node : body.nodes)
      if (const auto *load = node.as<LoadNode>())
        read += min(body.extentOf(node.axes), elementCount(body.inputs[load->input])) *
                byteWidth(node.type);
    for (const Store &store : body.stores)
      written += body.extentOf(store.layout) * byteWidth(body.nodes[store.value].type);
  }
};

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_TRAFFIC_H
