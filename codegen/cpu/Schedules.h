// The loops of each schedule. Each function fills one kernel function and returns its task count.

#ifndef OPWELD_CODEGEN_CPU_SCHEDULES_H
#define OPWELD_CODEGEN_CPU_SCHEDULES_H

#include "codegen/cpu/Emitter.h"

namespace opweld::codegen::cpu {

gk::Size emitMapLoops(Emitter &e);
gk::Size emitTransposeLoops(Emitter &e);

/// In place of the main step of the schedules for which `RowGroups` applies.
gk::Size emitGroupLoops(Emitter &e);

gk::Size emitRowLoops(Emitter &e);
gk::Size emitRowColumnLoops(Emitter &e);
gk::Size emitSplitLoops(Emitter &e);
gk::Size emitSplitCombiningStep(Emitter &e);

gk::Size emitStripLoops(Emitter &e);
gk::Size emitColumnLoops(Emitter &e);
/// For Column and RowColumn.
gk::Size emitColumnCombiningStep(Emitter &e);

gk::Size emitContractionLoops(Emitter &e);

gk::Size emitScanLoops(Emitter &e);
gk::Size emitSegmentLoops(Emitter &e);
gk::Size emitScatterLoops(Emitter &e);
gk::Size emitTopKLoops(Emitter &e);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_SCHEDULES_H
