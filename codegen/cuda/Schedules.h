// The GPU form of each schedule. Each function emits one step, and returns its number of blocks.

#ifndef OPWELD_CODEGEN_CUDA_SCHEDULES_H
#define OPWELD_CODEGEN_CUDA_SCHEDULES_H

#include "codegen/cuda/Emitter.h"

namespace opweld::codegen::cuda {

gk::Size emitMapStep(Emitter &e);
gk::Size emitTransposeStep(Emitter &e);

gk::Size emitRowStep(Emitter &e);
gk::Size emitSplitStep(Emitter &e);
gk::Size emitRowColumnStep(Emitter &e);

gk::Size emitStripStep(Emitter &e);
gk::Size emitColumnStep(Emitter &e);

gk::Size emitContractionStep(Emitter &e);
gk::Size emitScanStep(Emitter &e);
gk::Size emitSegmentStep(Emitter &e);
gk::Size emitScatterStep(Emitter &e);
gk::Size emitTopKStep(Emitter &e);

/// The second step of Split, Column and RowColumn.
gk::Size emitCombiningStep(Emitter &e);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SCHEDULES_H
