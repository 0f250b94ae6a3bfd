// Brings updates into the form in which they can be made in place.
//
// A framework that traces `cache[3, :, start:end] = k` without side effects writes back through
// each view in turn:
//
//   layer = slice cache;  new = update layer with k;  result = update cache with new
//
// Here that becomes one update of `cache` with `k`, and `new` becomes a view of its result.

#ifndef OPWELD_PASSES_SIMPLIFY_UPDATES_H
#define OPWELD_PASSES_SIMPLIFY_UPDATES_H

#include "ir/Graph.h"

namespace opweld {

/// Joins the updates of views with those that write the views back. False if there are none. Equal
/// values must have been merged.
bool joinUpdates(mlir::Block &block);

/// An update of a box that cannot be made in an input's memory becomes a select, which fuses. An op
/// that comes after an update in place, and reads other elements, reads them from the new version.
/// False if nothing has changed.
bool settleUpdates(mlir::func::FuncOp graph);

} // namespace opweld

#endif // OPWELD_PASSES_SIMPLIFY_UPDATES_H
