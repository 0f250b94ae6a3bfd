// How long a scheduled kernel takes on a GPU.

#ifndef OPWELD_PASSES_FUSE_GPUCOST_H
#define OPWELD_PASSES_FUSE_GPUCOST_H

#include "ir/kernel/Schedule.h"

namespace opweld {

/// For a nominal device, so that a graph fuses the same way for every architecture.
double gpuNanoseconds(const gk::Body &body, const gk::Schedule &schedule);

/// Whether one launch has room for the kernel's addresses and run-time sizes.
bool fitsGpuParameters(const gk::Body &body);

} // namespace opweld

#endif // OPWELD_PASSES_FUSE_GPUCOST_H
