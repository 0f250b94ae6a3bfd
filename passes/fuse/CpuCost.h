// How long a scheduled kernel takes on a CPU.

#ifndef OPWELD_PASSES_FUSE_CPUCOST_H
#define OPWELD_PASSES_FUSE_CPUCOST_H

#include "ir/kernel/Schedule.h"

namespace opweld {

/// For a nominal machine, so that a graph fuses the same way wherever it is compiled.
double cpuNanoseconds(const gk::Body &body, const gk::Schedule &schedule);

} // namespace opweld

#endif // OPWELD_PASSES_FUSE_CPUCOST_H
