// Turns the ops of one function, in any dialect that opweld reads, into `gk` primitives.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_FUNCTIONIMPORTER_H
#define OPWELD_COMPILER_IMPORT_LINALG_FUNCTIONIMPORTER_H

#include "compiler/import/linalg/Access.h"
#include "expanders/OpRow.h"

namespace opweld::imports {

using expanders::OpRow;
using expanders::Results;

/// The `gk` element type for a scalar or tensor type. Null if there is none.
mlir::Type elementFor(mlir::Type type);
/// Fails in `builder` unless `type` is a scalar or a ranked tensor that a graph can hold.
bool checkType(TensorBuilder &builder, mlir::Type type);
/// What a checked type says of each size, in the symbols of its own function.
llvm::SmallVector<std::optional<Size>> declaredSizes(mlir::Type type);

/// A result that makes a call fail with `message` if it is true.
struct DataCheck {
  Tensor fails;
  std::string message;
};

/// Each value of the function stands for a tensor of the graph. A scalar is one of rank 0, or,
/// inside the body of a linalg op, one with an axis for each loop, of size 1 where it does not
/// vary.
///
/// Errors are kept in the builder. An importer is used once.
class FunctionImporter {
public:
  /// With `caller`, all new ops are located there, and an error says where it arose in the
  /// function. `settings` are the attrs of the user's op that is being inlined.
  FunctionImporter(TensorBuilder &builder, llvm::ArrayRef<OpRow> userOps,
                   std::optional<mlir::Location> caller = std::nullopt,
                   mlir::DictionaryAttr settings = {})
      : builder(builder), userOps(userOps), settings(settings), caller(caller) {}

  /// An importer for the same graph, which knows no value yet.
  FunctionImporter nested() const;

  /// Emits the body of `function` for these arguments. `names` has one for each, for messages.
  Results call(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> arguments,
               llvm::ArrayRef<std::string> names = {});

  /// Does nothing once the builder has failed.
  void import(mlir::Operation *op);
  /// Locates new ops and errors at `op`, under this name.
  void locate(mlir::Operation *op, const llvm::Twine &name);

  /// Makes `x` fit the type of `value`, and stand for it.
  void define(mlir::Value value, Tensor x);
  /// Before `value` is defined anew.
  void forget(mlir::Value value);
  Tensor tensorOf(mlir::Value value);
  Results tensorsOf(mlir::ValueRange values);

  /// Also notes the elements of an integer scalar or vector, which do not depend on any data.
  void defineSizes(mlir::Value value, Tensor x, llvm::ArrayRef<Size> sizes);
  std::optional<Shape> sizesOf(mlir::Value value);
  std::optional<Size> sizeOf(mlir::Value value);
  /// Fails if one of them depends on data.
  Shape requireSizes(llvm::ArrayRef<mlir::OpFoldResult> values);
  /// Fails, or makes each call check, that no size of `shape` is negative.
  Shape requireNonNegative(Shape shape);

  /// Makes a call fail if `condition` holds for any element, in any iteration of the loops. Does
  /// nothing without `checks`.
  void forbid(Tensor condition, const llvm::Twine &message);

  /// The loops around the body that is being imported.
  struct Loops {
    Shape extents;
    /// The axis of each loop, by the number that `linalg.index` knows it by.
    Axes axes;
    /// The location of all of the body, if the user did not write it.
    std::optional<mlir::Location> location;

    /// 1 if the body runs at all, and else 0.
    Size hasIterations() const;
  };
  const std::optional<Loops> &loops() const { return enclosing; }
  void setLoops(std::optional<Loops> loops) { enclosing = std::move(loops); }
  /// Makes `value` the position along this axis of the loops.
  void defineIndex(mlir::Value value, int64_t axis);
  /// The value of an index, if it is linear in the loops.
  std::optional<Linear> linearOf(mlir::Value value);

  /// `size`, which has the function's own symbols, in those of the graph.
  Size translate(const Size &size);
  /// Whether `size` is one of those symbols, and nothing has given it a value yet.
  bool isUnbound(const Size &size) const {
    return size.asSymbol() && !symbols.contains(*size.asSymbol());
  }

  TensorBuilder &builder;
  const llvm::ArrayRef<OpRow> userOps;
  const mlir::DictionaryAttr settings;
  /// Where the checks on the data go. Null in a user's op, which has no results for them.
  std::vector<DataCheck> *checks = nullptr;

private:
  void bindSymbols(mlir::Type type, Tensor x);
  Shape expectedShape(mlir::Type type, Tensor x);
  void defineArguments(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> arguments,
                       llvm::ArrayRef<std::string> names);
  bool dispatch(mlir::Operation *op);
  bool importArithmetic(mlir::Operation *op);
  void importCall(mlir::func::CallOp op);
  void notePlace(mlir::Operation *op);

  std::optional<mlir::Location> caller;
  bool hasNotedPlace = false;
  llvm::DenseMap<mlir::Value, Tensor> tensors;
  llvm::DenseMap<mlir::Value, Shape> knownSizes;
  llvm::DenseMap<mlir::Value, Linear> linears;
  llvm::DenseMap<unsigned, Size> symbols;
  std::optional<Loops> enclosing;
};

//===--- One for each file of this folder. Each is false for an op that it does not know. ---===//

bool importGkOp(FunctionImporter &importer, mlir::Operation *op);
bool importLinalgOp(FunctionImporter &importer, mlir::Operation *op);
bool importTensorOp(FunctionImporter &importer, mlir::Operation *op);
bool importSliceOp(FunctionImporter &importer, mlir::Operation *op);
bool importConstant(FunctionImporter &importer, mlir::Operation *op);
/// `arith`, `math` and `affine.apply`, on scalars or tensors.
bool importElementwiseOp(FunctionImporter &importer, mlir::Operation *op);
/// `scf.if` and `scf.for`.
bool importControlOp(FunctionImporter &importer, mlir::Operation *op);
/// `cf.assert`.
bool importAssertion(FunctionImporter &importer, mlir::Operation *op);
bool importTosaOp(FunctionImporter &importer, mlir::Operation *op);
bool importTmTensorOp(FunctionImporter &importer, mlir::Operation *op);

/// Whether `op` is an assertion, or holds or calls something that may be. It must not be skipped.
bool mayAssert(mlir::Operation *op, llvm::ArrayRef<OpRow> userOps);
/// A `!tosa.shape` stands for no tensor. The ops that use one read its numbers.
bool isTosaShape(mlir::Type type);
/// A number, or a dense or resource constant.
Tensor constantOf(TensorBuilder &builder, mlir::TypedAttr value);

/// The result of integer arithmetic on sizes. A comparison gives 0 or 1.
std::optional<Size> evaluateSize(FunctionImporter &importer, mlir::Operation *op);
/// The result of arithmetic on the positions of loops.
std::optional<Linear> evaluateLinear(FunctionImporter &importer, mlir::Operation *op);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_FUNCTIONIMPORTER_H
