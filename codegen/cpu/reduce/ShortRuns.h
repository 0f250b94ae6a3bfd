// Rows that are made of runs of at most one vector, as the channels of tiny NCHW images are. Each
// element of such a run has a lane of the row's sum to itself (see `ir/SumOrder.h`). So the runs of
// neighbouring rows are taken end to end and added as columns are, and a row's lanes meet only once
// for each block.

#ifndef OPWELD_CODEGEN_CPU_REDUCE_SHORTRUNS_H
#define OPWELD_CODEGEN_CPU_REDUCE_SHORTRUNS_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// 1 if so and 0 if not, which a run-time length leaves open.
gk::Size hasShortRuns(const gk::Body &body, const gk::Schedule &schedule);

/// Takes the place of a Row's loops or of a Split's. Returns the number of tasks.
gk::Size emitShortRuns(Emitter &e);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_REDUCE_SHORTRUNS_H
