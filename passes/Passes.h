// The passes of `Passes.td`: `createSimplifyPass()` and so on, and `registerGraphPasses()`.

#ifndef OPWELD_PASSES_PASSES_H
#define OPWELD_PASSES_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace opweld {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

} // namespace opweld

#endif // OPWELD_PASSES_PASSES_H
