// Emits one elementwise function, with the same bits on scalars and on vectors of any length.
//
// A value has a *storage* form in memory and a *register* form in a kernel:
//
//   element type   storage              register
//   f16            f16                  f32, always holding an f16 number
//   bf16           i16                  f32, always holding a bf16 number
//   f32, f64       the same             the same
//   i1 (bool)      i8; not 0 is true    i1
//   iN, uiN        signless iN          signless iN

#ifndef OPWELD_CODEGEN_COMMON_ELEMENTWISE_H
#define OPWELD_CODEGEN_COMMON_ELEMENTWISE_H

#include "codegen/common/Builder.h"
#include "codegen/common/math/Facts.h"
#include "ir/Ops.h"

namespace opweld::codegen {

mlir::Type storageType(mlir::Type element);
mlir::Type registerType(mlir::Type element);

/// From the storage form, scalar or vector, to the register form.
mlir::Value emitDecode(Builder &b, mlir::Value stored, mlir::Type element);
/// The inverse of `emitDecode`. It never rounds.
mlir::Value emitEncode(Builder &b, mlir::Value value, mlir::Type element);

/// The register form of `value`, a number of an element type: a scalar, or a splat of `lanes`.
mlir::Value emitConstant(Builder &b, mlir::TypedAttr value, int64_t lanes = 0);

/// Applies `kind` to `operands` in register form, all scalars or all vectors of one length, and
/// rounds to `result`. `element` is the element type of the last operand. No value of any lane
/// makes the code trap, call a function or give poison.
mlir::Value emitMap(Builder &b, gk::MapKind kind, mlir::ValueRange operands, mlir::Type element,
                    mlir::Type result, Facts facts = {});

/// x·y + sum, fused for floats.
mlir::Value multiplyAdd(Builder &b, mlir::Type element, mlir::Value x, mlir::Value y,
                        mlir::Value sum);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_ELEMENTWISE_H
