// Tells which kernels can share their code.

#ifndef OPWELD_CODEGEN_COMMON_FINGERPRINT_H
#define OPWELD_CODEGEN_COMMON_FINGERPRINT_H

#include "ir/kernel/Schedule.h"

#include "llvm/ADT/StringMap.h"

namespace opweld::codegen {

/// Equal for kernels of one context that differ only in their buffers.
std::string fingerprintOf(const gk::ScheduledBody &kernel);

/// Whether the body has one axis, and would be the same for any extent of it.
bool isFlat(const gk::Body &body);

/// The sets of flat kernels that differ in length, but would have one key if that were a parameter.
/// A kernel has a `scheduled` body, and `keyWith(body)` tells what its code depends on.
template <typename Kernels>
auto familiesByLength(Kernels &&kernels) {
  using Family = llvm::SmallVector<decltype(&*kernels.begin())>;
  llvm::StringMap<Family> byKey;
  for (auto &kernel : kernels)
    if (isFlat(kernel.scheduled.body)) {
      gk::ScheduledBody general = kernel.scheduled;
      general.body.extents = {gk::Size::symbol(0)};
      byKey[kernel.keyWith(general)].push_back(&kernel);
    }
  std::vector<Family> families;
  auto extents = [](const auto *kernel) { return kernel->scheduled.body.extents; };
  for (const auto &[key, family] : byKey)
    if (!llvm::all_equal(llvm::map_range(family, extents)))
      families.push_back(family);
  return families;
}

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_FINGERPRINT_H
