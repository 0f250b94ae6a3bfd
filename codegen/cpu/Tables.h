// Long functions of one 16-bit float become lookups.
//
// A GeLU that is written in float16 ops rounds ten times, and takes six cycles for each element.
// But its argument has only 65,536 values. So the same ops run once on all of those, and each
// element then takes its result from that table, by its bits, in about one cycle.

#ifndef OPWELD_CODEGEN_CPU_TABLES_H
#define OPWELD_CODEGEN_CPU_TABLES_H

#include "mlir/IR/Block.h"

namespace opweld::codegen::cpu {

/// For a simplified graph, in which no result depends on the bits of a computed NaN.
void tabulateFunctions(mlir::Block &block);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_TABLES_H
