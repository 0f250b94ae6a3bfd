// Ends a compilation from anywhere inside it, when memory runs out or the caller says so.

#ifndef OPWELD_COMPILER_API_ABANDON_H
#define OPWELD_COMPILER_API_ABANDON_H

#include "compiler/api/Interruption.h"

#include <functional>

namespace opweld::api {

/// Runs `work`, and abandons it where an allocation fails or the interruption is noticed: its
/// frames are dropped without their destructors, and their memory is lost. So `work` may leave
/// nothing half changed that outlives it. Exceptions pass through. False unless it ran to its end.
bool runUnlessAbandoned(Interruption &interruption, const std::function<void()> &work);

/// Returns only on a thread that is not inside `runUnlessAbandoned`.
void abandon();

/// Whether this thread is in the middle of such work, or has ever left some unfinished. MLIR's
/// thread-local caches may then be half changed, so the thread must not touch them.
bool hasUnfinishedWork();

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_ABANDON_H
