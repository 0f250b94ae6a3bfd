// The function on tensors that replaces some of their elements.

#ifndef OPWELD_EXPANDERS_UPDATE_H
#define OPWELD_EXPANDERS_UPDATE_H

#include "expanders/Indexing.h"

namespace opweld::expanders {

/// Positions that are data: along `axis` of the values, `indices` picks from that walk.
struct Positions {
  Tensor indices;
  int64_t axis = 0;
};

/// `x` with `values` in place of `slice(x, offsets, walks)`, whose shape they have but along the
/// axis of `positions`. It fails, or makes each call check, that the slice lies inside `x`.
Tensor update(Tensor x, Tensor values, llvm::ArrayRef<Size> offsets, llvm::ArrayRef<Walk> walks,
              const std::optional<Positions> &positions = std::nullopt);

/// The same as `op`, with these operands and its sizes as `translate` gives them.
Tensor updateLike(gk::UpdateOp op, llvm::ArrayRef<Tensor> operands,
                  llvm::function_ref<Size(const Size &)> translate);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_UPDATE_H
