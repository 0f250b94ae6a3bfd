// The schedulers of this target. Each is the file of its name in this folder.

#ifndef OPWELD_CODEGEN_CUDA_SCHEDULES_SCHEDULES_H
#define OPWELD_CODEGEN_CUDA_SCHEDULES_SCHEDULES_H

#include "codegen/cuda/Emitter.h"
#include "codegen/cuda/Scheduler.h"
#include "ir/kernel/LoopNests.h"

namespace opweld::codegen::cuda {

extern const GpuScheduler &kMap, &kTranspose, &kRow, &kSplit, &kStrip, &kColumn, &kRowColumn,
    &kContraction, &kScan, &kScatter, &kSegment, &kTopK, &kUpdate;

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SCHEDULES_SCHEDULES_H
