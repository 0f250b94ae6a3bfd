// The schedulers of this target. Each is the file of its name in this folder.

#ifndef OPWELD_CODEGEN_CPU_SCHEDULES_SCHEDULES_H
#define OPWELD_CODEGEN_CPU_SCHEDULES_SCHEDULES_H

#include "codegen/cpu/Scheduler.h"
#include "codegen/cpu/emit/Emitter.h"
#include "ir/kernel/LoopNests.h"

namespace opweld::codegen::cpu {

extern const CpuScheduler &kMap, &kTranspose, &kRow, &kSplit, &kStrip, &kTransposedStrip, &kColumn,
    &kRowColumn, &kContraction, &kSplitContraction, &kScan, &kScatter, &kSegment, &kTopK, &kUpdate,
    &kWindowProduct, &kWindowReduction, &kPartition, &kPartitionedUpdate, &kInterleave;

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_SCHEDULES_SCHEDULES_H
