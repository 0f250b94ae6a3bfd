// Takes a program's functions to machine code piece by piece, so that a large graph's LLVM IR never
// exists all at once, and so that several CPUs can share the work.

#ifndef OPWELD_COMPILER_DRIVER_PIECES_H
#define OPWELD_COMPILER_DRIVER_PIECES_H

#include "codegen/cpu/Architecture.h"
#include "runtime/ModuleImage.h"

#include "mlir/IR/BuiltinOps.h"

namespace opweld {

/// Empties `code` into `program.code`, which does not depend on the number of CPUs.
Status compileInPieces(mlir::ModuleOp code, const codegen::cpu::Architecture &architecture,
                       Program &program);

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_PIECES_H
