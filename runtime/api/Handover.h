// How the compiler's library hands a module to the runtime's, without a copy of the weights.

#ifndef OPWELD_RUNTIME_API_HANDOVER_H
#define OPWELD_RUNTIME_API_HANDOVER_H

#include "opweld/runtime.h"

/// As `opweld_module_load`, for a module that is `head` and then the first `bytes` of an open file.
/// It is no part of the public interface.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" OPWELD_API opweld_status opweld_internal_load(const void *head, size_t size,
                                                         int descriptor, size_t bytes,
                                                         opweld_module **module);

#endif // OPWELD_RUNTIME_API_HANDOVER_H
