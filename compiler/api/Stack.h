// Gives a compilation the stack that it needs, which a framework's worker thread may lack.

#ifndef OPWELD_COMPILER_API_STACK_H
#define OPWELD_COMPILER_API_STACK_H

#include <cstddef>
#include <functional>

namespace opweld::api {

/// Runs `work` on the calling thread if that has room for a graph of `textBytes`, and else waits
/// for it on a new one. Exceptions pass through.
void runWithEnoughStack(size_t textBytes, const std::function<void()> &work);

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_STACK_H
