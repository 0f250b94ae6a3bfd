// The formats whose stored shape is not the logical one: FRACTAL_NZ and NC1HWC0.

#ifndef OPWELD_EXPANDERS_BLOCKEDFORMATS_H
#define OPWELD_EXPANDERS_BLOCKEDFORMATS_H

#include "expanders/TensorBuilder.h"

namespace opweld::expanders {

constexpr int64_t kTile = 16;

/// Whether `format` is one of the two.
bool hasLogicalView(llvm::StringRef format);

/// The view of `stored` that formulas refer to: [..., M, N] for FRACTAL_NZ, [N, C, H, W] for
/// NC1HWC0, and otherwise `stored` itself. `name` is for the message if it has no such shape.
Tensor toLogical(Tensor stored, llvm::StringRef format, const llvm::Twine &name);
/// The inverse of `toLogical`. Fails unless `logical` fills whole tiles.
Tensor toStored(Tensor logical, llvm::StringRef format, const llvm::Twine &name);

/// Moves the arithmetic of an expansion from logical views onto the stored tiles, so that its loops
/// run along memory. Only ops of one logical shape move; all others keep reading through views.
class StoredOrder {
public:
  StoredOrder(TensorBuilder &builder, llvm::StringRef format, llvm::ArrayRef<Size> logicalShape);

  /// Records that `logical` is `toLogical(stored)`.
  void link(Tensor logical, Tensor stored);
  /// Emits the twins of `ops`, which are in order of definition. The originals are left unused.
  void rewrite(llvm::ArrayRef<mlir::Operation *> ops);
  /// What stands for `logical` after `rewrite`.
  Tensor logicalOf(Tensor logical) const;
  /// Its twin on the stored tiles, if it has one.
  std::optional<Tensor> storedOf(Tensor logical) const;

private:
  Tensor stored(mlir::Value logical);
  Tensor twinOf(mlir::Operation *op);
  bool hasLogicalShape(mlir::Value value) const { return Tensor(builder, value).shape() == shape; }

  TensorBuilder &builder;
  llvm::StringRef format;
  Shape shape;
  llvm::DenseMap<mlir::Value, Tensor> twins;
  llvm::DenseMap<mlir::Value, Tensor> replacements;
};

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_BLOCKEDFORMATS_H
