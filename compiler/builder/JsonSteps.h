// A builder's steps as JSON, in both directions.

#ifndef OPWELD_COMPILER_BUILDER_JSONSTEPS_H
#define OPWELD_COMPILER_BUILDER_JSONSTEPS_H

#include "compiler/builder/GraphBuilder.h"

namespace opweld::imports {

/// The text of a fused graph.
std::string printDescription(const Description &description);

struct CompletedStep {
  std::string text;
  /// The tensors that it defines.
  std::vector<TensorEntry> tensors;
};

/// `opweld_builder_add` in "opweld/compiler.h" says what `text` holds.
mlir::FailureOr<CompletedStep> addJsonStep(GraphBuilder &builder, llvm::StringRef text);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_BUILDER_JSONSTEPS_H
