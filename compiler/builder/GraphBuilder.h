// Builds a graph step by step, and fills in what each step leaves open.
//
// A step is an entry of a description with holes in it. For Add(x, 2), where x is float16 [n, 4]:
//
//            given                        completed
//   input 1  the number 2, of no type     a constant of float16
//   output   no name, type or shape       "Add.1", float16 [n, 4]
//
// The op's own expander finds the type and shape, so there is no second set of rules. The completed
// entry then goes through the importer of descriptions, and the entries together are the
// description of the graph.

#ifndef OPWELD_COMPILER_BUILDER_GRAPHBUILDER_H
#define OPWELD_COMPILER_BUILDER_GRAPHBUILDER_H

#include "compiler/builder/SizeTable.h"
#include "compiler/import/Weights.h"
#include "compiler/import/json/Importer.h"

namespace opweld::imports {

/// The only size of an output that leaves its whole shape open. An open element type is null, and
/// an open format is empty. An operand without an element type is a bare number: its value is one
/// i1, i64, ui64 or f64.
constexpr int64_t kOpenShape = -2;

struct GraphResult {
  TensorEntry value;
  std::optional<std::string> name;
  /// The name of the input that it overwrites, if it is no output.
  std::optional<std::string> overwrites;
};

struct FinishedGraph {
  /// JSON if that can say it all, else MLIR.
  std::string text;
  /// MLIR bytecode, which takes the graph to the context of each compilation.
  std::string ir;
  /// Null without parameters.
  std::shared_ptr<const Weights> weights;
};

/// A step that fails has emitted one error, and has changed nothing.
class GraphBuilder : private Importer {
public:
  /// `steps` has only a name, and receives the entries. `module` receives the graph.
  GraphBuilder(Description &steps, mlir::ModuleOp module, llvm::ArrayRef<expanders::OpRow> userOps);

  /// An argument, or a constant if it has a value. `strides` has ids of `sizes`, or -1.
  mlir::FailureOr<TensorEntry> input(TensorEntry entry, llvm::ArrayRef<int64_t> strides = {});
  /// `bytes` are its row-major elements, of which it takes a snapshot.
  mlir::FailureOr<TensorEntry> parameter(TensorEntry entry, std::string_view bytes);
  /// `entry` needs no row or location. If `origin` has a name, reports call the op by that.
  mlir::FailureOr<OpEntry> op(llvm::StringRef name, OpEntry entry, gk::Origin origin = {});
  /// An argument that is a number, equal to `size`.
  mlir::LogicalResult sizeInput(llvm::StringRef name, const gk::Size &size);
  mlir::LogicalResult forbid(const TensorEntry &condition, llvm::StringRef message);
  mlir::LogicalResult require(const gk::Size &low, const gk::Size &high, llvm::StringRef message);
  /// Changes nothing either way. Large constants become parameters, unless it `keepsConstants`.
  mlir::FailureOr<FinishedGraph> finish(llvm::ArrayRef<GraphResult> given,
                                        bool keepsConstants = false);

  mlir::MLIRContext *context() const { return builder.ops.getContext(); }
  llvm::ArrayRef<expanders::OpRow> userOps;
  SizeTable sizes{builder.symbols};
  /// Such as "op_desc[3]".
  std::string placeOfNextOp() const { return "op_desc[" + std::to_string(opCount) + "]"; }
  std::string placeOfNextInput() const;

private:
  class Transaction;

  gk::Shape shapeOfInput(TensorEntry &entry);
  void declareStrides(llvm::ArrayRef<int64_t> strides, mlir::Type element);
  void checkAttrs(OpEntry &entry);
  void applyRow(OpEntry &entry, Transaction &transaction);
  void completeOutputs(OpEntry &entry, const expanders::Expansion &expansion);
  mlir::LogicalResult applyPrimitive(llvm::StringRef name, OpEntry &entry);
  void writeShape(Tensor x, TensorEntry &entry);
  void listSizes(const TensorEntry &entry);
  std::string unusedName(std::string name) const;
  void addGivenResults(llvm::ArrayRef<GraphResult> given);
  mlir::FailureOr<FinishedGraph> copyOut(bool keepsConstants);
  void keepSizeNames();

  Description &steps;
  size_t opCount = 0;
  WeightWriter weights;
  std::vector<ParameterSpec> parameters;
  /// Each scalar that fails a call, and its message.
  llvm::SmallVector<std::pair<Tensor, mlir::StringAttr>> checks;
  /// Whether `steps` says all that the builder was told.
  bool isDescribed = true;
};

} // namespace opweld::imports

#endif // OPWELD_COMPILER_BUILDER_GRAPHBUILDER_H
