// Compiles and launches a graph of one elementwise op.

#ifndef OPWELD_TEST_CODEGEN_MATH_KERNEL_H
#define OPWELD_TEST_CODEGEN_MATH_KERNEL_H

#include "test/codegen/math/Element.h"

#include <functional>
#include <optional>
#include <string>

namespace opweld::test {

struct Input {
  Element type;
  /// If set, the operand is a constant of the graph, and its buffer is not read.
  std::optional<Number> constant;
};

struct OneOp {
  /// As `gk.map` spells it.
  std::string kind;
  std::vector<Input> inputs;
  Element result;
};

/// Takes one buffer for each input, and the result's.
using Kernel = std::function<void(const std::vector<void *> &inputs, void *output)>;

/// A kernel for tensors of `length` elements. An empty `arch` is this CPU's.
Kernel compileKernel(const OneOp &op, size_t length, const std::string &arch);

} // namespace opweld::test

#endif // OPWELD_TEST_CODEGEN_MATH_KERNEL_H
