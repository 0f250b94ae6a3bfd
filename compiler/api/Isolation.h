// Keeps a compilation and the process around it from harming each other.

#ifndef OPWELD_COMPILER_API_ISOLATION_H
#define OPWELD_COMPILER_API_ISOLATION_H

#include "compiler/api/Interruption.h"
#include "runtime/Result.h"

#include <functional>

namespace opweld::api {

/// Runs `work`, perhaps on another thread, with enough stack for a graph of `textBytes` and in the
/// default floating-point mode. It fails if memory runs out or the callback interrupts it, and is
/// then abandoned as "Abandon.h" says. Exceptions pass through.
Status runIsolated(size_t textBytes, Interruption::Callback callback,
                   const std::function<void()> &work);

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_ISOLATION_H
