// Composite ops that users define as functions in MLIR text.

#ifndef OPWELD_COMPILER_IMPORT_MLIR_USEROPS_H
#define OPWELD_COMPILER_IMPORT_MLIR_USEROPS_H

#include "expanders/OpRow.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/StringMap.h"

namespace opweld::imports {

/// On a definition: what it computes, in a line for `opweld ops`.
constexpr llvm::StringLiteral kSummaryAttr = "gk.summary";
/// On a definition: the element type that it is written in, and then the others that it serves.
/// Each of those gets a copy of it, and the first input of that type picks among the copies.
constexpr llvm::StringLiteral kTypesAttr = "gk.types";
/// On a named argument: it is an attr of the op, a number for rank 0 and a list for rank 1. Its
/// value, if any, is the default.
constexpr llvm::StringLiteral kAttrAttr = "gk.attr";
/// On an argument or a result: its first axis stands for any number of axes, the same in each.
constexpr llvm::StringLiteral kBatchAttr = "gk.batch";

/// Rows of the op table whose expanders inline a function. They are valid as long as this is.
class UserOps {
public:
  UserOps() = default;
  UserOps(const UserOps &) = delete;
  UserOps &operator=(const UserOps &) = delete;

  /// Adds an op for each public function. Errors are located in `file`.
  mlir::LogicalResult add(llvm::StringRef file, llvm::StringRef text, mlir::MLIRContext *context);
  /// Checks the calls among all that were added.
  mlir::LogicalResult finish();

  llvm::ArrayRef<expanders::OpRow> rows() const { return table; }

private:
  mlir::LogicalResult define(mlir::func::FuncOp function);
  mlir::func::FuncOp copyFor(mlir::Type element, mlir::Type written, mlir::func::FuncOp function);

  std::vector<mlir::OwningOpRef<mlir::ModuleOp>> modules;
  /// Those for the further types of `kTypesAttr`.
  std::vector<mlir::OwningOpRef<mlir::ModuleOp>> copies;
  llvm::StringMap<mlir::func::FuncOp> definitions;
  std::vector<expanders::OpRow> table;
};

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_MLIR_USEROPS_H
