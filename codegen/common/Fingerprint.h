// Tells which kernels can share their code.

#ifndef OPWELD_CODEGEN_COMMON_FINGERPRINT_H
#define OPWELD_CODEGEN_COMMON_FINGERPRINT_H

#include "compiler/ir/kernel/Schedule.h"

namespace opweld::codegen {

/// Equal for kernels of one context that differ only in their buffers.
std::string fingerprintOf(const gk::ScheduledBody &kernel);

/// Whether the body has one axis, and would be the same for any extent of it.
bool isFlat(const gk::Body &body);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_FINGERPRINT_H
