// Flattens a signature and a program into the launcher's plan.

#ifndef OPWELD_RUNTIME_PLANWRITER_H
#define OPWELD_RUNTIME_PLANWRITER_H

#include "runtime/ModuleImage.h"
#include "runtime/launcher/Plan.h"

#include <span>

namespace opweld {

struct PlanBytes {
  const launcher::Plan &operator*() const {
    return *reinterpret_cast<const launcher::Plan *>(bytes.data());
  }
  std::vector<uint8_t> bytes;
};

/// Where a program finds the module's parameters, and how much has been prepared from them.
struct WeightLayout {
  /// For each parameter, its place in the weights' region.
  std::vector<uint64_t> offsets;
  uint64_t bytes = 0;
  uint64_t preparedBytes = 0;
};

WeightLayout layoutInFile(const ModuleImage &image);

/// For a copy of only those parameters that some programs read.
struct PackedWeights : WeightLayout {
  struct Copy {
    uint64_t from, to, bytes;
  };
  std::vector<Copy> copies;
};

PackedWeights layoutFor(const ModuleImage &image, std::span<const Program> programs);

/// Both must have passed `validate`. Outputs have to be aligned to their elements, and so do the
/// inputs if `alignsInputs`.
PlanBytes writePlan(const Signature &signature, const Program &program, bool alignsInputs,
                    const WeightLayout &weights = {});

} // namespace opweld

#endif // OPWELD_RUNTIME_PLANWRITER_H
