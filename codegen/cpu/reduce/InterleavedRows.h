// Rows that are made of several runs, with those of their neighbours in between, as the channels of
// NCHW are. One row alone would jump through memory. Several advance together instead, a few runs
// at a time, and so read it in order.

#ifndef OPWELD_CODEGEN_CPU_REDUCE_INTERLEAVEDROWS_H
#define OPWELD_CODEGEN_CPU_REDUCE_INTERLEAVEDROWS_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

inline bool hasInterleavedRows(const gk::Schedule &schedule) {
  return !schedule.outer.empty() && !schedule.middle.empty();
}

/// A task is a block of one row, and leaves its partial results as in a Split. Returns their count.
gk::Size emitInterleavedRows(Emitter &e);

/// Whether several whole rows stay in the first cache. Each sweep can then go over all of them
/// before the next, so that none waits for the reduction of its row.
bool hasSmallInterleavedRows(const gk::Body &body, const gk::Schedule &schedule);
/// A task is a row. Returns their count.
gk::Size emitSmallInterleavedRows(Emitter &e);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_REDUCE_INTERLEAVEDROWS_H
