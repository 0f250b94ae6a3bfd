// Recognises a running maximum or minimum, however its comparisons are spelled.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_EXTREMUM_H
#define OPWELD_COMPILER_IMPORT_LINALG_EXTREMUM_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseSet.h"

namespace opweld::imports {

/// When an iteration takes its element in place of the best so far.
struct Extremum {
  mlir::Value element;
  bool isMax = false;
  bool isUnsigned = false;
  /// It takes an element that equals the best.
  bool takesTies = false;
  /// It takes a NaN in place of a number.
  bool takesNan = false;
  /// It takes a number in place of a NaN.
  bool dropsNan = false;
};

/// `result` is the new value of `best`, or a condition under which the element is taken (or, if
/// `isInverted`, not taken). `carried` has the values that depend on earlier iterations.
std::optional<Extremum> extremumOf(mlir::Value result, mlir::Value best,
                                   const llvm::DenseSet<mlir::Value> &carried,
                                   bool isInverted = false);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_EXTREMUM_H
