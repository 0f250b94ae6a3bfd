// Tensors as values, so that an expander reads like its formula.

#ifndef OPWELD_EXPANDERS_TENSOR_H
#define OPWELD_EXPANDERS_TENSOR_H

#include "expanders/Symbols.h"

namespace opweld::expanders {

class TensorBuilder;

/// Ascending, and each below the rank.
using Axes = llvm::SmallVector<int64_t, 4>;
/// The axes from `first` up to, but without, `end`.
Axes axisRange(int64_t first, int64_t end);

/// A value of the graph, or a literal that takes the type of the tensor it is combined with.
///
/// A function that cannot do its job records why in the builder and gives a poisoned tensor, and so
/// does each function after it. A poisoned tensor has rank 0 and no element type.
///
/// A complex tensor is a pair of values (Complex.h). Only `reshape`, `broadcast`, `fit`, `map` and
/// `castTo` take one.
class Tensor {
public:
  Tensor(double literal = 0) : number(literal) {}
  Tensor(TensorBuilder &builder, mlir::Value value, mlir::Value imaginary = {})
      : owner(&builder), result(value), imaginary(imaginary) {}

  bool isLiteral() const { return !owner; }
  double literal() const { return number; }
  TensorBuilder &builder() const { return *owner; }
  mlir::Value value() const {
    assert(!isComplex() && "a complex tensor has two values");
    return result;
  }
  bool isComplex() const { return bool(imaginary); }
  /// The real part, and the imaginary one or null.
  std::pair<mlir::Value, mlir::Value> parts() const { return {result, imaginary}; }

  mlir::Type element() const;
  Shape shape() const;
  int64_t rank() const;
  /// The product of the sizes of `axes`.
  Size count(llvm::ArrayRef<int64_t> axes) const;
  Size count() const { return gk::product(shape()); }
  Axes axesFrom(int64_t first) const { return axisRange(first, rank()); }
  /// The sizes of `axes`.
  Shape sizes(llvm::ArrayRef<int64_t> axes) const;
  /// The shape as text, for messages.
  std::string str() const { return gk::toString(shape()); }

private:
  TensorBuilder *owner = nullptr;
  mlir::Value result;
  mlir::Value imaginary;
  double number = 0;
};

//===--- Shapes ---===//

Tensor reshape(Tensor x, llvm::ArrayRef<Size> shape);
/// Rank 0 becomes [1].
Tensor atLeastVector(Tensor x);
Tensor transpose(Tensor x, llvm::ArrayRef<int64_t> permutation);
/// Stretches as NumPy does, but a run-time size never counts as 1.
Tensor broadcast(Tensor x, llvm::ArrayRef<Size> shape);
/// The shape that NumPy gives two operands, provided that they can be broadcast to it.
Shape commonShape(llvm::ArrayRef<Size> a, llvm::ArrayRef<Size> b);

/// `x` with its sizes made equal to `shape`, if they can be. A single element fits any rank.
std::optional<Tensor> fit(Tensor x, llvm::ArrayRef<Size> shape);
/// The same, but fails with "`name` has shape ..., but `reason` needs ...".
Tensor expectShape(Tensor x, llvm::ArrayRef<Size> shape, const llvm::Twine &name,
                   const llvm::Twine &reason);

//===--- Elementwise functions. Operands broadcast, and must have one type. ---===//

Tensor map(gk::MapKind kind, llvm::ArrayRef<Tensor> operands);
Tensor castTo(Tensor x, mlir::Type element);
/// The same bits as a number of another type of their width.
Tensor bitcast(Tensor x, mlir::Type element);

inline Tensor operator+(Tensor a, Tensor b) { return map(gk::MapKind::Add, {a, b}); }
inline Tensor operator-(Tensor a, Tensor b) { return map(gk::MapKind::Sub, {a, b}); }
inline Tensor operator*(Tensor a, Tensor b) { return map(gk::MapKind::Mul, {a, b}); }
inline Tensor operator/(Tensor a, Tensor b) { return map(gk::MapKind::Div, {a, b}); }
inline Tensor operator-(Tensor x) { return map(gk::MapKind::Neg, {x}); }
inline Tensor operator<(Tensor a, Tensor b) { return map(gk::MapKind::Less, {a, b}); }
inline Tensor operator<=(Tensor a, Tensor b) { return map(gk::MapKind::LessEqual, {a, b}); }
inline Tensor equal(Tensor a, Tensor b) { return map(gk::MapKind::Equal, {a, b}); }
inline Tensor maximum(Tensor a, Tensor b) { return map(gk::MapKind::Max, {a, b}); }
inline Tensor minimum(Tensor a, Tensor b) { return map(gk::MapKind::Min, {a, b}); }
/// a·b + c, rounded once.
inline Tensor fma(Tensor a, Tensor b, Tensor c) { return map(gk::MapKind::Fma, {a, b, c}); }
inline Tensor select(Tensor condition, Tensor a, Tensor b) {
  return map(gk::MapKind::Select, {condition, a, b});
}
inline Tensor square(Tensor x) { return x * x; }
inline Tensor abs(Tensor x) { return map(gk::MapKind::Abs, {x}); }
inline Tensor sqrt(Tensor x) { return map(gk::MapKind::Sqrt, {x}); }
inline Tensor rsqrt(Tensor x) { return map(gk::MapKind::Rsqrt, {x}); }
inline Tensor exp(Tensor x) { return map(gk::MapKind::Exp, {x}); }
/// A third faster than `exp`. It is as accurate where the exponent is rounded anyway.
inline Tensor exp2(Tensor x) { return map(gk::MapKind::Pow, {2, x}); }
inline Tensor log(Tensor x) { return map(gk::MapKind::Log, {x}); }
/// ln(1 + x).
inline Tensor log1p(Tensor x) { return map(gk::MapKind::Log1p, {x}); }
/// 1/(1 + e^−x). Where e^−x overflows, the quotient is the right limit, zero.
inline Tensor sigmoid(Tensor x) { return 1 / (1 + exp(-x)); }
/// The sum of one or more terms, from left to right.
Tensor addAll(llvm::ArrayRef<Tensor> terms);

/// `size` as a scalar of the type of `like`.
Tensor sizeAs(const Size &size, Tensor like);

//===--- Reductions. The reduced axes keep a size of 1. ---===//

Tensor reduce(gk::ReduceKind kind, Tensor x, llvm::ArrayRef<int64_t> axes);
inline Tensor sum(Tensor x, llvm::ArrayRef<int64_t> axes) {
  return reduce(gk::ReduceKind::Sum, x, axes);
}
inline Tensor largest(Tensor x, llvm::ArrayRef<int64_t> axes) {
  return reduce(gk::ReduceKind::Max, x, axes);
}
inline Tensor mean(Tensor x, llvm::ArrayRef<int64_t> axes) {
  Tensor total = sum(x, axes);
  return total / sizeAs(x.count(axes), x);
}
/// `x` without `axes`, which have a size of 1.
Tensor dropAxes(Tensor x, llvm::ArrayRef<int64_t> axes);
/// The adjoint of broadcasting from `shape` to the shape of `x`.
Tensor sumTo(Tensor x, llvm::ArrayRef<Size> shape);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_TENSOR_H
