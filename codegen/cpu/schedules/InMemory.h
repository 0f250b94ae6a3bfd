// What the schedules share that build their result in memory.

#ifndef OPWELD_CODEGEN_CPU_SCHEDULES_INMEMORY_H
#define OPWELD_CODEGEN_CPU_SCHEDULES_INMEMORY_H

#include "ir/kernel/LoopNests.h"

namespace opweld::codegen::cpu {

/// `serialLoops`, for a body that stores its serial op's result and nothing else.
inline llvm::Expected<gk::Schedule> loopsInMemory(const gk::Body &body) {
  llvm::Expected<gk::Schedule> loops = gk::serialLoops(body);
  if (loops && (body.stores.size() > 1 || body.stores.front().value != body.serials().front()))
    return llvm::createStringError(
        "the result of a scatter or a selection is complete only in memory");
  return loops;
}

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_SCHEDULES_INMEMORY_H
