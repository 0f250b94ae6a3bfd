// The loops for short rows whose run-time length turns out to be 1. Nothing is then broadcast or
// reduced, so vectors lie along the rows as in a Map.

#ifndef OPWELD_CODEGEN_CPU_GROUPS_SINGLEELEMENTROWS_H
#define OPWELD_CODEGEN_CPU_GROUPS_SINGLEELEMENTROWS_H

#include "codegen/cpu/cost/RowGroups.h"
#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// For a kernel without a combining step. Returns the number of tasks.
gk::Size emitSingleElementRows(Emitter &e, const RowGroups &groups);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_GROUPS_SINGLEELEMENTROWS_H
