// Watches over what compilations share: LLVM's registries and tables, which are set up on first use
// or guarded by locks. A thread that vanished in the middle of one, through `fork` or by being
// abandoned, would leave all others waiting for ever.

#ifndef OPWELD_COMPILER_API_SHAREDSTATE_H
#define OPWELD_COMPILER_API_SHAREDSTATE_H

namespace opweld::api {

/// Whether this thread holds a lock, or is inside a one-time initialisation.
bool isInSharedState();

/// For a thread that has left its frames behind. If it was in shared state, that is broken for
/// good, and each compilation that waits for it or needs it later is abandoned too.
void abandonSharedState();

bool isSharedStateBroken();

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_SHAREDSTATE_H
