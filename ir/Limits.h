// Bounds on a graph that keep a short text from taking unbounded time or memory.

#ifndef OPWELD_IR_LIMITS_H
#define OPWELD_IR_LIMITS_H

#include "ir/Size.h"

namespace opweld::gk {

/// Of an MLIR text, and of any graph once its calls and composites are expanded.
constexpr int64_t kMaxOps = 1 << 20;
/// In one size or affine expression.
constexpr int64_t kMaxOperators = 1024;

/// Whether each size has at most `kMaxOperators`, and their product at most as many terms. An op
/// that uses a size twice doubles its length, so a chain of them must be stopped early.
bool isSimple(llvm::ArrayRef<Size> sizes);

} // namespace opweld::gk

#endif // OPWELD_IR_LIMITS_H
