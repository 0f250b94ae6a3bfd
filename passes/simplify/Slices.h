// Makes one slice of several that follow each other, where run-time sizes need that.
//
// To go through the first slice of `cache[3][:, :length]`, a kernel must know that `length` is at
// most the capacity. Their formulas do not show it, so it would divide at every element.

#ifndef OPWELD_PASSES_SIMPLIFY_SLICES_H
#define OPWELD_PASSES_SIMPLIFY_SLICES_H

#include "ir/Ops.h"

namespace opweld {

/// False if nothing has changed.
bool joinSlices(mlir::Block &block);

} // namespace opweld

#endif // OPWELD_PASSES_SIMPLIFY_SLICES_H
