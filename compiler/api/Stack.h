// Gives a compilation the stack that it needs, which a framework's worker thread may lack.

#ifndef OPWELD_COMPILER_API_STACK_H
#define OPWELD_COMPILER_API_STACK_H

#include "compiler/api/Interruption.h"

#include <cstddef>
#include <functional>

namespace opweld::api {

/// Runs `work` on the calling thread if that has room for a graph of `textBytes` and no unfinished
/// work. Otherwise it waits for a new thread, and polls meanwhile. Exceptions pass through.
void runWithEnoughStack(size_t textBytes, Interruption &interruption,
                        const std::function<void()> &work);

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_STACK_H
