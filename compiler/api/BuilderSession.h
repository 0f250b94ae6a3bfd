// Takes the steps of an `opweld_builder` into the terms of `GraphBuilder`, and numbers its values.

#ifndef OPWELD_COMPILER_API_BUILDERSESSION_H
#define OPWELD_COMPILER_API_BUILDERSESSION_H

#include "compiler/api/Handles.h"
#include "compiler/builder/GraphBuilder.h"
#include "compiler/driver/Pipeline.h"

namespace opweld::api {

/// "opweld/compiler.h" says what each step does. One that fails has emitted an error, for
/// `takeError`.
class BuilderSession {
public:
  BuilderSession(const std::string &name, CompileOptions options);
  /// Reads the caller's own ops. It comes before any step.
  mlir::LogicalResult start();
  Error takeError() { return pipeline.takeError(); }
  const std::string &name() const { return source.name; }

  mlir::FailureOr<opweld_size> symbol(const char *name);
  mlir::FailureOr<opweld_size> formula(opweld_size_operator op, opweld_size a, opweld_size b);
  mlir::FailureOr<opweld_value> input(const opweld_tensor *tensor);
  mlir::FailureOr<opweld_value> constant(const opweld_tensor *tensor, std::string_view data);
  mlir::FailureOr<opweld_value> parameter(const opweld_tensor *tensor, std::string_view data);
  mlir::LogicalResult sizeInput(const char *name, opweld_size size);
  mlir::LogicalResult forbid(opweld_value condition, const char *message);
  mlir::LogicalResult require(opweld_size low, opweld_size high, const char *message);
  mlir::FailureOr<opweld_value> number(const opweld_literal *literal);
  /// Gives the first output. The others follow it, up to `lastValue`.
  mlir::FailureOr<opweld_value> op(const opweld_op &op);
  mlir::FailureOr<std::string> jsonStep(std::string_view text);
  mlir::FailureOr<std::unique_ptr<opweld_graph>> finish(const opweld_result *results, size_t count,
                                                        bool keepsConstants);

  opweld_value lastValue() const { return values.size(); }
  const opweld_tensor *tensorOf(opweld_value value) const;
  const char *nameOf(opweld_size size) const { return graph->sizes.nameOf(size); }

private:
  struct Value {
    imports::TensorEntry entry;
    std::vector<opweld_size> shape;
    opweld_tensor view;
  };

  mlir::InFlightDiagnostic refuse() { return mlir::emitError(types.getUnknownLoc()); }
  mlir::LogicalResult checkList(const void *items, size_t count, llvm::StringRef what);
  mlir::FailureOr<std::string> readText(const char *text, llvm::StringRef what);
  mlir::FailureOr<std::string> readFormat(const char *name);
  mlir::FailureOr<gk::Size> readSize(opweld_size size);
  mlir::LogicalResult checkExtents(llvm::ArrayRef<opweld_size> ids, llvm::StringRef what);
  mlir::LogicalResult readShape(const opweld_tensor &tensor, imports::TensorEntry &entry);
  mlir::FailureOr<imports::TensorEntry> readTensor(const opweld_tensor *tensor, unsigned mayInfer);
  mlir::FailureOr<imports::TensorEntry> readFixed(const opweld_tensor *tensor, size_t bytes,
                                                  llvm::StringRef noun);
  mlir::FailureOr<imports::TensorEntry> readValue(opweld_value value);
  mlir::FailureOr<mlir::Attribute> readLiteral(const opweld_literal &literal, int listsAllowed);
  mlir::FailureOr<mlir::DictionaryAttr> readAttrs(const opweld_op &op);
  opweld_value add(llvm::ArrayRef<imports::TensorEntry> entries);
  mlir::FailureOr<opweld_value> addInput(const imports::TensorEntry &entry,
                                         llvm::ArrayRef<opweld_size> strides = {});

  Source source;
  CompileOptions options;
  /// It lends its context and its wording of errors, and runs no pass.
  Pipeline pipeline;
  mlir::Builder types;
  imports::Description steps;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::optional<imports::GraphBuilder> graph;
  std::deque<Value> values;
};

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_BUILDERSESSION_H
