// Makes one op of the `gk` dialect from its name, its operands and a caller's attrs.

#ifndef OPWELD_COMPILER_BUILDER_PRIMITIVES_H
#define OPWELD_COMPILER_BUILDER_PRIMITIVES_H

#include "compiler/builder/SizeTable.h"
#include "expanders/TensorBuilder.h"

namespace opweld::imports {

struct PrimitiveCall {
  /// Such as "gk.reduce".
  llvm::StringRef name;
  llvm::SmallVector<mlir::Value, 4> operands;
  /// As in ir/Ops.td. A kind is its keyword, a size its id, and a unit attribute a bool.
  mlir::DictionaryAttr attrs;
  /// Of the result. What is missing is inferred, if the operands decide it.
  mlir::Type element;
  std::optional<gk::Shape> shape;
};

/// Appends the op to its graph and verifies it. A reshape whose sizes may not fit adds that check
/// to the graph. On failure it gives null, and has failed in `builder` or emitted an error.
mlir::Value createPrimitive(expanders::TensorBuilder &builder, const SizeTable &sizes,
                            const PrimitiveCall &call);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_BUILDER_PRIMITIVES_H
