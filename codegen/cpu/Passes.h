// CPU code generation as a pass, so that `opweld-opt` can show it: `registerCpuPasses()`.

#ifndef OPWELD_CODEGEN_CPU_PASSES_H
#define OPWELD_CODEGEN_CPU_PASSES_H

#include "mlir/Pass/Pass.h"

namespace opweld {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "codegen/cpu/Passes.h.inc"

} // namespace opweld

#endif // OPWELD_CODEGEN_CPU_PASSES_H
