// One TOSA op, as the formula for it sees it.
//
// The formulas follow the pseudocode of TOSA 1.0. MLIR only parses and verifies the ops: its
// folders and its lowering to linalg depart from the specification, so neither is ever run.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_TOSA_TOSAOP_H
#define OPWELD_COMPILER_IMPORT_LINALG_TOSA_TOSAOP_H

#include "compiler/import/linalg/FunctionImporter.h"
#include "expanders/ElementTypes.h"

namespace opweld::imports {

/// The element types that an op's first operand may have. They go beyond TOSA's profiles: an
/// unsigned type counts by its value, and arithmetic on bools keeps the lowest bit.
enum class Takes : uint8_t { Any, Numbers, Integers, Floats, Bools };

class TosaOp {
public:
  TosaOp(FunctionImporter &importer, mlir::Operation *op, Takes takes);

  Tensor operator[](unsigned operand) const { return operands[operand]; }
  /// An operand of one element, with rank 0.
  Tensor scalar(unsigned operand) const { return reshape(operands[operand], {}); }
  /// `x` in `type`, less the zero point that an operand holds.
  Tensor centered(Tensor x, unsigned zeroPoint, mlir::Type type) const;
  /// The `count` numbers of a `!tosa.shape` operand.
  llvm::SmallVector<int64_t> shape(unsigned operand, int64_t count) const;

  /// The attribute `axis`, which is one of the first operand.
  int64_t axis() const;
  /// An array attribute, in which no number is below `least`.
  llvm::SmallVector<int64_t> integers(llvm::StringRef name, int64_t least) const;
  bool flag(llvm::StringRef name) const;
  /// A number attribute, as a scalar of the result's type.
  Tensor number(llvm::StringRef name) const;
  /// Whether `nan_mode` is IGNORE, and the elements are floats.
  bool ignoresNan() const;
  bool roundsTwice() const;
  bool isBilinear() const;

  /// What the type of the result says of each size.
  llvm::SmallVector<std::optional<Size>> resultSizes() const;

  FunctionImporter &importer;
  TensorBuilder &builder;
  /// The entry of a shape is poisoned.
  Results operands;
  /// The element type of the result.
  mlir::Type element;

private:
  mlir::Operation *op;
};

struct TosaRow {
  /// Without "tosa.".
  llvm::StringLiteral name;
  Takes takes;
  /// An op with two results gives them as the parts of a complex tensor.
  Tensor (*formula)(const TosaOp &op);
};

//===--- One table for each file of this folder ---===//

llvm::ArrayRef<TosaRow> tosaPointwiseOps();
llvm::ArrayRef<TosaRow> tosaFixedPointOps();
llvm::ArrayRef<TosaRow> tosaReductionOps();
llvm::ArrayRef<TosaRow> tosaProductOps();
llvm::ArrayRef<TosaRow> tosaMoveOps();

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_TOSA_TOSAOP_H
