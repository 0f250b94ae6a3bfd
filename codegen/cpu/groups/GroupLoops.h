// The loops over short rows, where a task is a group of them (see RowGroups.h).

#ifndef OPWELD_CODEGEN_CPU_GROUPS_GROUPLOOPS_H
#define OPWELD_CODEGEN_CPU_GROUPS_GROUPLOOPS_H

#include "codegen/cpu/cost/RowGroups.h"
#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// Returns the number of tasks.
gk::Size emitGroupLoops(Emitter &e, const RowGroups &groups);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_GROUPS_GROUPLOOPS_H
