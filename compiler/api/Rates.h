// Measures what this machine can do at best, on the runtime's threads.

#ifndef OPWELD_COMPILER_API_RATES_H
#define OPWELD_COMPILER_API_RATES_H

#include "runtime/Result.h"

namespace opweld::api {

/// Of float32, in the widest vectors that the CPU has.
double peakMultiplyAddsPerSecond(int threads);

/// For reading a buffer that is too large for the caches.
Result<double> memoryBytesPerSecond(int threads);

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_RATES_H
