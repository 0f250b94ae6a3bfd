// Turns a failed allocation anywhere in a compilation into an error.

#ifndef OPWELD_COMPILER_API_OUTOFMEMORY_H
#define OPWELD_COMPILER_API_OUTOFMEMORY_H

#include "runtime/Result.h"

#include <functional>

namespace opweld::api {

/// Runs `work`, and abandons it where an allocation fails: its frames are dropped without their
/// destructors, and their memory is lost. So `work` may leave nothing half changed that outlives
/// it. Exceptions pass through.
Status runWhileMemoryLasts(const std::function<void()> &work);

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_OUTOFMEMORY_H
