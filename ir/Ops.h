// The `gk` dialect's attributes and ops, and the tensor types they work on.

#ifndef OPWELD_IR_OPS_H
#define OPWELD_IR_OPS_H

#include "ir/Size.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "ir/Dialect.h.inc"
#include "ir/Enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "ir/Attributes.h.inc"
#define GET_OP_CLASSES
#include "ir/Ops.h.inc"

namespace opweld::gk {

/// Signless integers are signed, and i1 is bool.
mlir::RankedTensorType tensorType(llvm::ArrayRef<Size> shape, mlir::Type element);
/// A ranked tensor of a supported element type, with a size in its encoding for each `?`.
bool isGraphTensor(mlir::Type type);

Shape shapeOf(mlir::Type type);
inline Shape shapeOf(mlir::Value value) { return shapeOf(value.getType()); }
inline Size elementCount(mlir::Value value) { return product(shapeOf(value)); }
inline mlir::Type elementOf(mlir::Value value) {
  return mlir::cast<mlir::ShapedType>(value.getType()).getElementType();
}
/// The bytes that one element takes in memory. A bool takes one.
inline int64_t byteWidth(mlir::Type element) { return (element.getIntOrFloatBitWidth() + 7) / 8; }
inline Size byteCount(mlir::Value value) {
  return elementCount(value) * byteWidth(elementOf(value));
}

inline bool isView(mlir::Operation *op) {
  return mlir::isa_and_nonnull<ReshapeOp, BroadcastOp, TransposeOp, SliceOp, UnpackOp>(op);
}
inline bool isMove(mlir::Operation *op) {
  return mlir::isa_and_nonnull<PadOp, ConcatOp, GatherOp>(op);
}
inline bool isSerial(mlir::Operation *op) {
  return mlir::isa_and_nonnull<ScanOp, ScatterOp, SegmentSumOp, TopKOp>(op);
}
/// Whether any one element of the result can be computed without the others.
inline bool isPointwise(mlir::Operation *op) {
  return mlir::isa_and_nonnull<MapOp>(op) || isMove(op);
}
/// The ops that a kernel must be found for. All others are copied into each kernel that uses them.
inline bool isComputation(mlir::Operation *op) {
  return isPointwise(op) || isSerial(op) || mlir::isa_and_nonnull<ReduceOp, DotOp, UpdateOp>(op);
}
/// What is left of `value` without the reshapes around it. Both have the same bytes in memory.
mlir::Value stripReshapes(mlir::Value value);
/// The tensor whose elements `value` shows through any number of views.
mlir::Value stripViews(mlir::Value value);
/// The value of each element, if `value` is a view of a constant whose elements are all equal.
mlir::TypedAttr splatOf(mlir::Value value);

} // namespace opweld::gk

#endif // OPWELD_IR_OPS_H
