// Finds out what a kernel body implies for each of its elementwise ops.

#ifndef OPWELD_CODEGEN_CPU_EMIT_FACTS_H
#define OPWELD_CODEGEN_CPU_EMIT_FACTS_H

#include "codegen/common/math/Facts.h"
#include "ir/kernel/Body.h"

namespace opweld::codegen::cpu {

/// One entry for each node.
std::vector<Facts> findFacts(const gk::Body &body);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_EMIT_FACTS_H
