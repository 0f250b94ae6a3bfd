// The pass that expands composite ops.

#ifndef OPWELD_EXPANDERS_PASSES_H
#define OPWELD_EXPANDERS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace opweld {

// Declares `std::unique_ptr<mlir::Pass> createExpandPass()`, a pass on `func::FuncOp`.
#define GEN_PASS_DECL
#include "expanders/Passes.h.inc"

/// Makes `gk-expand` known to pass pipelines given as text.
void registerExpanderPasses();

} // namespace opweld

#endif // OPWELD_EXPANDERS_PASSES_H
