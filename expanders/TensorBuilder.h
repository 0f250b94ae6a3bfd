// Creates the ops behind tensors, and holds the first error.

#ifndef OPWELD_EXPANDERS_TENSORBUILDER_H
#define OPWELD_EXPANDERS_TENSORBUILDER_H

#include "expanders/Tensor.h"

#include "llvm/Support/FormatVariadic.h"

namespace opweld::expanders {

/// `value` in the type `element`. Floats round to nearest even, integers truncate and saturate,
/// and a bool tells whether it is not zero.
mlir::TypedAttr scalarOf(double value, mlir::Type element);
/// Its bits, which unlike an attribute do not stay in the context.
llvm::APInt scalarBits(double value, mlir::Type element);

/// A user's text in quotes for a one-line message: escaped, and cut short if it is long.
std::string quote(llvm::StringRef text);

class TensorBuilder {
public:
  explicit TensorBuilder(mlir::MLIRContext *context)
      : ops(context), location(mlir::UnknownLoc::get(context)) {}

  /// Creates an `Op` with a result of this shape and type, unless something has failed.
  template <typename Op, typename... Arguments>
  Tensor create(llvm::ArrayRef<Size> shape, mlir::Type element, Arguments &&...arguments) {
    mlir::Type type = typeOf(shape, element);
    if (!type)
      return poison();
    return {*this, Op::create(ops, location, type, std::forward<Arguments>(arguments)...)};
  }
  /// Fails and gives null for a tensor that is too large, or one too many.
  mlir::Type typeOf(llvm::ArrayRef<Size> shape, mlir::Type element);
  Tensor constant(mlir::DenseElementsAttr value);
  Tensor scalar(double value, mlir::Type element);
  bool unify(const Size &a, const Size &b) { return symbols.unify(a, b, location); }

  /// Keeps the message, formatted by `llvm::formatv`, if it is the first.
  template <typename... Arguments>
  Tensor fail(const char *format, Arguments &&...arguments) {
    if (!failed())
      error = llvm::formatv(format, std::forward<Arguments>(arguments)...).str();
    return poison();
  }
  /// The same for what may be right, but is not supported.
  template <typename... Arguments>
  Tensor decline(const char *format, Arguments &&...arguments) {
    isUnsupported |= !failed();
    return fail(format, std::forward<Arguments>(arguments)...);
  }
  /// Adds to the end of the message, if there is one.
  void amendError(const llvm::Twine &text);
  bool failed() const { return error.has_value(); }
  Tensor poison() { return {*this, mlir::Value()}; }
  /// Emits the error, if there is one, at `location`.
  mlir::LogicalResult report() const;

  mlir::OpBuilder ops;
  /// Given to new ops and to the error.
  mlir::Location location;
  Symbols symbols;

private:
  std::optional<std::string> error;
  bool isUnsupported = false;
  int64_t tensorCount = 0;
};

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_TENSORBUILDER_H
