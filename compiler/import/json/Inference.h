// Follows a fused graph as it is written, and fills in what its ops leave open.

#ifndef OPWELD_COMPILER_IMPORT_JSON_INFERENCE_H
#define OPWELD_COMPILER_IMPORT_JSON_INFERENCE_H

#include "compiler/import/json/Importer.h"
#include "compiler/import/json/JsonText.h"

namespace opweld::imports {

/// The shapes and types come from the ops' own expanders. `opweld_builder_add` in
/// "opweld/compiler.h" says what a step is.
class Inference : private Importer {
public:
  /// `description` stays empty, and `module` receives the graph.
  Inference(const Description &description, mlir::ModuleOp module,
            llvm::ArrayRef<expanders::OpRow> userOps);

  /// The step, completed. After a failure, which has emitted one error, there can be no other.
  mlir::FailureOr<std::string> add(llvm::StringRef step);

private:
  mlir::LogicalResult completeInput(Json &input);
  mlir::LogicalResult completeOp(Json &op);
  mlir::FailureOr<OpEntry> parseOpen(Json &op) const;
  mlir::LogicalResult checkAttrs(const Json &op, const OpEntry &entry);
  void completeOutputs(Json &op, const OpEntry &entry);
  void writeShape(Tensor x, Json &tensor) const;
  std::string nameOfSize(const gk::Size &size) const;

  llvm::ArrayRef<expanders::OpRow> userOps;
  /// By the symbol's number.
  std::map<unsigned, std::string> symbolNames;
  size_t opCount = 0;
  size_t inputCount = 0;
};

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_JSON_INFERENCE_H
