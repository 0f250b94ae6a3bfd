// A graph's arguments and results in the runtime's terms.

#ifndef OPWELD_COMPILER_DRIVER_SIGNATURE_H
#define OPWELD_COMPILER_DRIVER_SIGNATURE_H

#include "runtime/ModuleImage.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld {

Signature signatureOf(mlir::func::FuncOp graph);

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_SIGNATURE_H
