// Finds the values that are NaN wherever another one is.

#ifndef OPWELD_PASSES_SIMPLIFY_NANTRACER_H
#define OPWELD_PASSES_SIMPLIFY_NANTRACER_H

#include "ir/Ops.h"

namespace opweld {

/// Whether `value` is surely NaN wherever `source` is, as `floor(abs(source))` is.
bool followsNans(mlir::Value value, mlir::Value source);

} // namespace opweld

#endif // OPWELD_PASSES_SIMPLIFY_NANTRACER_H
