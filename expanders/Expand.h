// Runs an op's expander, with all that happens once around every expander.

#ifndef OPWELD_EXPANDERS_EXPAND_H
#define OPWELD_EXPANDERS_EXPAND_H

#include "expanders/OpCall.h"

namespace opweld::expanders {

/// It is meaningless if the builder has failed.
struct Expansion {
  /// All of the op's outputs, declared or not.
  Results outputs;
  /// Those of a composite's outputs.
  llvm::SmallVector<llvm::StringRef, 1> formats;
  /// The new value of each updated input, by position.
  std::map<unsigned, Tensor> updates;

  /// The outputs and then the updates: the results of a `gk.composite`.
  Results all() const;
};

/// Open outputs are only hints for the expander. They are not checked, and a primitive's results
/// keep the type that they were computed in.
enum class Outputs : uint8_t { Declared, Open };

/// Checks `request` against `row`, widens 16-bit floats, emits the op's primitives, rounds each
/// result once, and checks the declared outputs.
Expansion expand(TensorBuilder &builder, const OpRow &row, const Request &request,
                 Outputs outputs = Outputs::Declared);

/// The same checks and results, but a composite is emitted as one `gk.composite`, unless it has
/// complex operands.
Expansion emit(TensorBuilder &builder, const OpRow &row, const Request &request,
               Outputs outputs = Outputs::Declared);

/// Expands `op`, whose row is `row`, with the inputs, settings and outputs of `request`.
Results expandComposite(TensorBuilder &builder, const OpRow &row, gk::CompositeOp op,
                        Request request);
/// Puts primitives in the place of `op`, or reports why it cannot.
mlir::LogicalResult replaceComposite(TensorBuilder &builder, const OpRow &row, gk::CompositeOp op);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_EXPAND_H
