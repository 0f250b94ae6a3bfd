// A graph is one `func.func` of `gk` ops. This is the meaning of its attributes and locations.

#ifndef OPWELD_IR_GRAPH_H
#define OPWELD_IR_GRAPH_H

#include "ir/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld::gk {

/// On the function, an argument or a result: the user's name for it, as a string.
constexpr llvm::StringLiteral kNameAttr = "gk.name";
/// On an argument: its strides in elements, as `#gk.sizes`. Without it, it is row-major.
constexpr llvm::StringLiteral kStridesAttr = "gk.strides";
/// On an argument or a result: its f32 or f64 elements, in pairs along a last axis of 2, are the
/// real and imaginary parts of complex numbers. The signature shows it without that axis.
constexpr llvm::StringLiteral kComplexAttr = "gk.complex";
/// On an argument, which comes after all without it: a *parameter*, whose bytes are fixed when the
/// module is made. The caller does not pass it.
constexpr llvm::StringLiteral kParameterAttr = "gk.parameter";
/// On a parameter, which comes after all without it: it is the next result of the preparation.
constexpr llvm::StringLiteral kPreparedAttr = "gk.prepared";
/// On an argument of type [n, 0] of i64: the caller passes no tensor, but the number n.
constexpr llvm::StringLiteral kSizeAttr = "gk.is_size";
/// On a result of one i1: it is no output, but a *check*. If it is true, the call fails with this
/// string as its message.
constexpr llvm::StringLiteral kFailsAttr = "gk.fails";
/// On a result: it is no output, but the new value of the argument with this number.
constexpr llvm::StringLiteral kUpdatesAttr = "gk.updates";
/// On a result: an output that is the updated argument with this number, and is not stored again.
constexpr llvm::StringLiteral kAliasAttr = "gk.alias";
/// On the function: `#gk.sizes` with pairs of sizes that the runtime checks to be equal.
constexpr llvm::StringLiteral kEqualAttr = "gk.equal";
/// On the function, optionally: for each of those pairs, the op that needs it, as a string.
constexpr llvm::StringLiteral kEqualForAttr = "gk.equal_for";
/// On the function, optionally: for each of those pairs, what a call that breaks it is told.
constexpr llvm::StringLiteral kEqualMessagesAttr = "gk.equal_messages";
/// On the function, once buffers are planned: the bytes of the workspace, as `#gk.size`.
constexpr llvm::StringLiteral kWorkspaceAttr = "gk.workspace";
/// On the function, from fusion on: the name of the `Target` that its kernels are planned for.
constexpr llvm::StringLiteral kTargetAttr = "gk.target";

/// Checks all of the above, and that the arguments give every symbol a value.
mlir::LogicalResult verifyGraph(mlir::func::FuncOp graph);

mlir::func::ReturnOp returnOf(mlir::func::FuncOp graph);
std::optional<unsigned> updatedArgument(mlir::func::FuncOp graph, unsigned result);
std::optional<unsigned> aliasedArgument(mlir::func::FuncOp graph, unsigned result);
/// The message of a result that is a check, and else null.
mlir::StringAttr messageOfCheck(mlir::func::FuncOp graph, unsigned result);
/// For each result, the memory that it must be stored in. Null for aliases and placeholders.
/// A check's is anywhere in the workspace.
llvm::SmallVector<BufferAttr> resultBuffers(mlir::func::FuncOp graph);
/// Whether a kernel has to store the result `value` in `buffer`, which `resultBuffers` gave for it.
bool needsStoring(mlir::func::FuncOp graph, mlir::Value value, BufferAttr buffer);
/// Where a kernel stores `result`. Null for other values, and before results are placed.
BufferAttr bufferOf(mlir::Value result);
void eraseDeadOps(mlir::Block &block);
/// Null unless `value` is an argument that declares strides.
SizesAttr stridesOf(mlir::Value value);
/// The values that are the same at every call: those computed from parameters and constants alone.
llvm::DenseSet<mlir::Value> fixedValues(mlir::func::FuncOp graph);
unsigned symbolCount(mlir::func::FuncOp graph);
/// The op that needs pair `number` of `kEqualAttr`. Empty if that is not known.
llvm::StringRef originOfEquality(mlir::func::FuncOp graph, size_t number);
/// The same for its message.
llvm::StringRef messageOfEquality(mlir::func::FuncOp graph, size_t number);

/// The op of the user's description that an op came from.
struct Origin {
  /// Such as "op_desc[3]". Empty for a description that is a single op.
  llvm::StringRef place;
  /// Such as "LayerNorm".
  llvm::StringRef name;

  mlir::Location toLocation(mlir::MLIRContext *context) const;
  static std::optional<Origin> of(mlir::Location location);
  /// Such as "op_desc[3] (LayerNorm)".
  std::string str() const;
};

/// Such as "exp", "sum" or "pad".
llvm::StringRef primitiveNameOf(mlir::Operation *op);
/// The name that users know `op` by: that of its origin, or else its own.
llvm::StringRef userNameOf(mlir::Operation *op);

} // namespace opweld::gk

#endif // OPWELD_IR_GRAPH_H
