// Recognises a running maximum or minimum, its position, and the order of a sort, however their
// comparisons are spelled.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_EXTREMUM_H
#define OPWELD_COMPILER_IMPORT_LINALG_EXTREMUM_H

#include "expanders/Tensor.h"

#include "llvm/ADT/DenseSet.h"

namespace opweld::imports {

using expanders::Tensor;

/// When an iteration takes its element in place of the best so far.
struct Extremum {
  gk::ReduceKind kind() const { return isMax ? gk::ReduceKind::Max : gk::ReduceKind::Min; }
  /// `x` in a type that has this order.
  Tensor read(Tensor x) const;
  /// The same, with what never wins in place of a NaN that is not taken.
  Tensor readCandidates(Tensor x) const;

  mlir::Value element;
  bool isMax = false;
  bool isUnsigned = false;
  /// It takes a NaN in place of a number.
  bool takesNan = false;
  /// It takes a number in place of a NaN.
  bool dropsNan = false;
};

/// `next` is the new value of `best`. `carried` has the values that depend on earlier iterations.
std::optional<Extremum> extremumOf(mlir::Value next, mlir::Value best,
                                   const llvm::DenseSet<mlir::Value> &carried);

/// Which of two positions an iteration keeps.
enum class Choice : uint8_t { Earlier, Lower, Higher, Later };

/// When an iteration takes the position of its element in place of the one kept so far.
struct PositionRule : Extremum {
  mlir::Value position;
  Choice ofEquals = Choice::Earlier;
  Choice ofNans = Choice::Earlier;
};

/// `next` is the new value of the position `kept`, at which `best` was found among `element`.
std::optional<PositionRule> positionRuleOf(mlir::Value next, mlir::Value kept, mlir::Value element,
                                           mlir::Value best,
                                           const llvm::DenseSet<mlir::Value> &carried);

/// Which extreme comes first, if `isBefore` says whether `a` comes before `b`.
std::optional<Extremum> orderOf(mlir::Value isBefore, mlir::Value a, mlir::Value b);

/// What a reduction of no elements gives, as a scalar.
Tensor identityOf(expanders::TensorBuilder &builder, gk::ReduceKind kind, mlir::Type element);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_EXTREMUM_H
