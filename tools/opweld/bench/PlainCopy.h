// The yardstick for a kernel: merely moving its bytes.

#ifndef OPWELD_TOOLS_OPWELD_BENCH_PLAINCOPY_H
#define OPWELD_TOOLS_OPWELD_BENCH_PLAINCOPY_H

#include "tools/opweld/bench/InterleavedTiming.h"

#include <cstddef>
#include <cstdint>

namespace opweld::cli {

/// Ways to copy `bytes` on up to `threads` threads. Which is fastest depends on the size and the
/// machine. Both addresses must be on a 64-byte boundary.
std::vector<Workload> waysToCopy(const std::byte *from, std::byte *to, int64_t bytes, int threads);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_BENCH_PLAINCOPY_H
