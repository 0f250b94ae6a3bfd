// How a load or store moves through memory as a loop advances.

#ifndef OPWELD_IR_KERNEL_ACCESS_H
#define OPWELD_IR_KERNEL_ACCESS_H

#include "ir/kernel/Body.h"

namespace opweld::gk {

struct Digit {
  Size extent;
  Size stride;
};

/// What a loop that counts through `axes` adds to `index`, the least significant digit first.
/// Neighbours that continue each other in memory are one digit, so most accesses have only one.
llvm::SmallVector<Digit, 2> digitsOf(const Body &body, const Index &index,
                                     llvm::ArrayRef<Axis> axes);

/// The places that the lanes of one vector touch.
struct Access {
  enum class Pattern : uint8_t { Uniform, Contiguous, Scattered };
  Pattern pattern = Pattern::Uniform;
  /// The pattern holds only for vectors that start at a multiple of their length.
  bool isPiecewise = false;
};

/// For vectors of `lanes` consecutive iterations of a loop that counts through `axes`.
Access classify(const Body &body, const Index &index, llvm::ArrayRef<Axis> axes, int64_t lanes);

/// Calls `visit(index, elementType)` for each load and store that varies over `axes`.
void forEachAccess(const Body &body, AxisSet axes,
                   llvm::function_ref<void(const Index &, mlir::Type)> visit);

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_ACCESS_H
