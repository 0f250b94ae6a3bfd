// Host memory for results: aligned to a cache line, and reused if it is large, since the first
// touch of fresh pages takes longer than a kernel. These functions need no GIL.

#ifndef OPWELD_PYTHON_NATIVE_RESULTMEMORY_H
#define OPWELD_PYTHON_NATIVE_RESULTMEMORY_H

#include <cstddef>

namespace opweld::python {

/// Null if there is no memory.
void *allocateResult(size_t bytes);
/// Accepts null.
void freeResult(void *data);
/// Frees what is kept. The results that are in use now will not be kept either.
void stopKeepingResults();
/// As `realloc`.
void *resizeResult(void *data, size_t bytes);

} // namespace opweld::python

#endif // OPWELD_PYTHON_NATIVE_RESULTMEMORY_H
