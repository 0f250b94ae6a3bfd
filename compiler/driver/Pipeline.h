// One graph on its way from text to planned kernels.

#ifndef OPWELD_COMPILER_DRIVER_PIPELINE_H
#define OPWELD_COMPILER_DRIVER_PIPELINE_H

#include "compiler/driver/Compiler.h"
#include "compiler/driver/Context.h"
#include "compiler/import/mlir/UserOps.h"
#include "ir/kernel/Kernel.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace opweld {

/// Has its context to itself, so compilations that run at once share nothing.
class Pipeline {
public:
  Pipeline(const Source &source, const CompileOptions &options, Context given = {});

  /// Imports the source and runs the passes up to `stage`. `Stage::Fused` and later run them all.
  /// After `Stage::Gk` it may be called once more, to go on from there.
  Status run(Stage stage);
  /// The same passes on another graph of this context.
  Status runOn(mlir::func::FuncOp graph, Stage stage);
  /// The ops of `CompileOptions::ops`, which are read when first asked for.
  Result<llvm::ArrayRef<expanders::OpRow>> userOps();
  mlir::func::FuncOp graph() const { return function; }
  /// From `Stage::Fused` on.
  const gk::Kernels &kernels() const { return planned; }
  /// The same two for what is computed once, from parameters alone. The graph may be null.
  mlir::func::FuncOp preparation() const { return *prepared; }
  const gk::Kernels &preparationKernels() const { return plannedOnce; }
  mlir::MLIRContext *getContext() { return context.get(); }
  void keepContext() { context.keep(); }
  /// The first error diagnostic so far, with the file's name and the place in it.
  Error firstError() const;
  /// The same, after which the next error counts as the first.
  Error takeError() { return std::exchange(error, {}); }

private:
  mlir::LogicalResult import();
  void record(mlir::Diagnostic &diagnostic);

  const Source &source;
  const CompileOptions &options;
  Context context;
  mlir::ScopedDiagnosticHandler handler;
  std::optional<imports::UserOps> definitions;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  gk::Kernels planned{nullptr};
  mlir::OwningOpRef<mlir::func::FuncOp> prepared;
  gk::Kernels plannedOnce{nullptr};
  Error error;
};

/// Runs the passes and the target's back end. The module lacks its source.
Result<ModuleImage> generateCode(const Source &source, const CompileOptions &options);
/// Adds what a module needs to be explained and compiled again.
Result<ModuleImage> withSource(Result<ModuleImage> image, const Source &source,
                               const CompileOptions &options);

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_PIPELINE_H
