// Sorts entries that differ from each other, in registers or in shared memory.

#ifndef OPWELD_CODEGEN_CUDA_SORT_BLOCKSORT_H
#define OPWELD_CODEGEN_CUDA_SORT_BLOCKSORT_H

#include "codegen/cuda/sort/Entries.h"

namespace opweld::codegen::cuda {

void sortInThread(llvm::MutableArrayRef<Entry> entries);

/// What each thread takes so that a block sorts `count` entries. It is odd, which spreads the
/// threads' first entries over the banks.
inline int64_t entriesPerThread(int64_t count) {
  return llvm::divideCeil(count, kBlockThreads) | 1;
}

/// Sorts each of `lines` that follow each other in `entries`. A line takes a thread for every
/// `each` of its `length`, which is not 0. All threads must come here after a barrier, and end with
/// one.
void sortInBlock(const EntryArray &entries, Lanes lines, Lanes length, int64_t each);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SORT_BLOCKSORT_H
