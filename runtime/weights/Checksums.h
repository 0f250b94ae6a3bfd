// Finds damage in the weights, at the speed of memory.

#ifndef OPWELD_RUNTIME_WEIGHTS_CHECKSUMS_H
#define OPWELD_RUNTIME_WEIGHTS_CHECKSUMS_H

#include "runtime/ModuleImage.h"
#include "runtime/weights/SharedBytes.h"

namespace opweld {

/// Each block of this size has a checksum of its own, so threads can share the work.
constexpr uint64_t kWeightBlockBytes = 1 << 20;

/// The CRC-32C of `bytes`, when they follow others whose CRC-32C is `earlier`. Both x86-64 and Arm
/// have an instruction for it.
uint32_t weightChecksum(std::string_view bytes, uint32_t earlier = 0);

/// Adds `bytes` to the end of the weights that `table` describes.
void extend(WeightTable &table, std::string_view bytes);

/// Reads all of `weights` on up to `threads`, and leaves none of their pages mapped.
Status verifyWeights(const WeightTable &table, const SharedBytes &weights, int threads);

} // namespace opweld

#endif // OPWELD_RUNTIME_WEIGHTS_CHECKSUMS_H
