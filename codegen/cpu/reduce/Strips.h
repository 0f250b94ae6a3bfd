// The loops that complete a reduction over the middle loop within each task. A task is a strip of
// columns, and each sweep down it can use the reductions of those before.

#ifndef OPWELD_CODEGEN_CPU_REDUCE_STRIPS_H
#define OPWELD_CODEGEN_CPU_REDUCE_STRIPS_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// So many rows that lie far apart can be read side by side at the speed of one.
constexpr int64_t kRowsInStep = 16;

/// Goes by slabs instead where those suit. Returns the number of tasks.
gk::Size emitStrips(Emitter &e);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_REDUCE_STRIPS_H
