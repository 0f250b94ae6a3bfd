// Runs a preparation on the host, with little of the weights in memory at any time.

#ifndef OPWELD_RUNTIME_CPU_PREPARATION_H
#define OPWELD_RUNTIME_CPU_PREPARATION_H

#include "runtime/ModuleImage.h"
#include "runtime/weights/SharedBytes.h"

namespace opweld {

/// Fills the `image.preparedBytes` at `prepared`, on up to `threads`.
Status prepareOnHost(const ModuleImage &image, const Program &preparation,
                     const SharedBytes &weights, std::byte *prepared, int threads);

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_PREPARATION_H
