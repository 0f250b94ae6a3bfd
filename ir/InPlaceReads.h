// When an update may load from the tensor that it stores into.
//
// A sweep of a red-black solver replaces the red cells by sums of black ones, and `u[1:] += v`
// loads each element just before it replaces it. Neither needs its values to go through a copy.

#ifndef OPWELD_IR_INPLACEREADS_H
#define OPWELD_IR_INPLACEREADS_H

#include "ir/Ops.h"

namespace opweld::gk {

/// Whether one kernel of `computations`, which end in an update, may load an element of its target
/// in another iteration than the one that replaces it. They are in order of definition.
bool readsWhatItReplaces(llvm::ArrayRef<mlir::Operation *> computations);

} // namespace opweld::gk

#endif // OPWELD_IR_INPLACEREADS_H
