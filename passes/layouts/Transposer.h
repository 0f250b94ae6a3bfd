// Builds an op again with the channels last, between transposes of its operands and its result.

#ifndef OPWELD_PASSES_LAYOUTS_TRANSPOSER_H
#define OPWELD_PASSES_LAYOUTS_TRANSPOSER_H

#include "passes/layouts/Channels.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace opweld {

/// Each function returns what replaces its op.
class Transposer {
public:
  /// `from` are the channels of the op's operands, and `to` those of its result.
  Transposer(mlir::Operation *op, Channels from, const Channels &to);

  /// A reshape, broadcast, slice, map, move or serial op.
  mlir::Value rebuild();
  /// A dot, or a reduction in no particular order. With `reducesLast`, as for windows, the reduced
  /// axes come even after the channels.
  mlir::Value rebuildReduction(llvm::ArrayRef<int64_t> axes, bool reducesLast);
  /// A sum or product of floats, in the order that images have.
  mlir::Value rebuildSum(gk::ReduceOp sum);

private:
  mlir::Value reshape(mlir::Value x, llvm::ArrayRef<gk::Size> shape);
  mlir::Value transpose(mlir::Value x, llvm::ArrayRef<int64_t> order);
  mlir::Value cast(mlir::Value x, mlir::Type element);
  mlir::Value reduce(gk::ReduceKind kind, mlir::Value x, llvm::ArrayRef<int64_t> axes);
  mlir::Value transposed(mlir::Value operand);
  mlir::Value transposedBack(mlir::Value x);

  mlir::Operation *op;
  mlir::ImplicitLocOpBuilder b;
  Channels from;
  ChannelsLast result;
};

} // namespace opweld

#endif // OPWELD_PASSES_LAYOUTS_TRANSPOSER_H
