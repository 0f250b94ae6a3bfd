// The parameters among a graph's arguments.

#ifndef OPWELD_IR_PARAMETERS_H
#define OPWELD_IR_PARAMETERS_H

#include "ir/Graph.h"

namespace opweld::gk {

bool isParameter(mlir::Value value);
/// The arguments that a caller passes.
mlir::Block::BlockArgListType inputsOf(mlir::func::FuncOp graph);
/// The arguments after those, whose bytes the module holds.
mlir::Block::BlockArgListType parametersOf(mlir::func::FuncOp graph);
/// The last arguments, which a preparation computes.
mlir::Block::BlockArgListType preparedOf(mlir::func::FuncOp graph);

/// Adds an argument with `attrs` for each of `values`, which then takes its place.
void replaceWithArguments(mlir::func::FuncOp graph, llvm::ArrayRef<mlir::Value> values,
                          llvm::ArrayRef<mlir::DictionaryAttr> attrs);
/// For a graph whose parameters were declared among its inputs.
void moveParametersLast(mlir::func::FuncOp graph);
/// The part of `verifyGraph` that concerns parameters.
mlir::LogicalResult verifyParameters(mlir::func::FuncOp graph);

} // namespace opweld::gk

#endif // OPWELD_IR_PARAMETERS_H
