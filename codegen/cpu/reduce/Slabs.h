// Reductions over a middle axis whose rows are too short for a vector, as in a softmax over axis 1
// of [n, 20, 3]. What belongs to one point of the outer loop, here 20 × 3 elements, is a *slab*.
// A task transposes several slabs into scratch memory, so that each has a lane to itself, and then
// goes down one column after another.

#ifndef OPWELD_CODEGEN_CPU_REDUCE_SLABS_H
#define OPWELD_CODEGEN_CPU_REDUCE_SLABS_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// 1 if the loops suit slabs and 0 if not, which run-time sizes leave open.
gk::Size suitsSlabs(const gk::Body &body, const gk::Schedule &schedule);
double slabInstructions(const gk::Body &body, const gk::Schedule &schedule);

/// Completes all reductions. Returns the number of tasks.
gk::Size emitSlabs(Emitter &e);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_REDUCE_SLABS_H
