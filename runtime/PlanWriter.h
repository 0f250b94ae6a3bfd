// Flattens a signature and a program into the launcher's plan.

#ifndef OPWELD_RUNTIME_PLANWRITER_H
#define OPWELD_RUNTIME_PLANWRITER_H

#include "runtime/ModuleImage.h"
#include "runtime/launcher/Plan.h"

namespace opweld {

struct PlanBytes {
  const launcher::Plan &operator*() const {
    return *reinterpret_cast<const launcher::Plan *>(bytes.data());
  }
  std::vector<uint8_t> bytes;
};

/// Both must have passed `validate`. Outputs have to be aligned to their elements, and so do the
/// inputs if `alignsInputs`.
PlanBytes writePlan(const Signature &signature, const Program &program, bool alignsInputs);

} // namespace opweld

#endif // OPWELD_RUNTIME_PLANWRITER_H
