// What is sorted on the GPU, and the arrays that hold it.

#ifndef OPWELD_CODEGEN_CUDA_SORT_ENTRIES_H
#define OPWELD_CODEGEN_CUDA_SORT_ENTRIES_H

#include "codegen/common/math/Lanes.h"
#include "codegen/cuda/Emitter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace opweld::codegen::cuda {

constexpr int64_t kWarpsInBlock = kBlockThreads / kWarpThreads;
/// Positions and counts have 32 bits, and the highest position stands for none.
constexpr int64_t kMaxSortedLength = UINT32_MAX;
/// The entries that a block keeps in shared memory.
constexpr int64_t kSharedEntryBytes = 32 << 10;

/// For an entry whose key or payload is an `element`.
inline int64_t entryBytesFor(mlir::Type element) {
  return 2 * std::max<int64_t>(gk::byteWidth(element), 4);
}

/// A *word* is an unsigned integer of 32 bits.
Lanes toWord(Thread &e, const Int &number);
Int toIndex(Thread &e, Lanes number);

/// Two unsigned integers of 32 bits each, or of 64. The payload is mostly a position.
struct Entry {
  Lanes key, payload;

  /// From any unsigned integers that fit.
  static Entry of(Lanes key, Lanes payload, int64_t bytes);
  /// It comes after all real entries.
  static Entry none(Thread &e, int64_t bytes);
};

/// By key, and then by payload.
Lanes operator<(const Entry &x, const Entry &y);
/// A null condition always holds.
Entry choose(Condition condition, const Entry &x, const Entry &y);
inline Entry least(const Entry &x, const Entry &y) { return choose((y < x).value(), y, x); }

/// In shared or global memory, as is `WordArray`. A word is an offset only into the former.
struct EntryArray {
  Emitter &e;
  mlir::Value start;
  int64_t bytes;

  Entry load(const Int &offset) const;
  void store(const Int &offset, const Entry &entry) const;
  Entry load(Lanes offset) const { return load(Int(e.b, offset.value())); }
  void store(Lanes offset, const Entry &entry) const { store(Int(e.b, offset.value()), entry); }
  /// These leave the entry's other half to other threads.
  Lanes key(Lanes offset) const;
  Lanes payload(Lanes offset) const;
  void storePayload(Lanes offset, Lanes payload) const;
};

struct WordArray {
  Thread &e;
  mlir::Value start;

  Lanes load(const Int &offset) const;
  void store(const Int &offset, Lanes word) const;
  Lanes load(Lanes offset) const { return load(Int(e.b, offset.value())); }
  void store(Lanes offset, Lanes word) const { store(Int(e.b, offset.value()), word); }
};

/// Deals out the block's shared memory from its start on.
class SharedArrays {
public:
  explicit SharedArrays(Emitter &e) : e(e) {}
  EntryArray entries(int64_t count, int64_t bytes) { return {e, take(count * bytes), bytes}; }
  WordArray words(int64_t count) { return {e, take(count * 4)}; }

private:
  mlir::Value take(int64_t bytes);

  Emitter &e;
  int64_t used = 0;
};

/// For an integer in shared memory.
void updateAtomically(Thread &e, mlir::LLVM::AtomicBinOp kind, mlir::Value address,
                      mlir::Value value);

struct PrefixSum {
  /// Of the threads with a lower id, and of all.
  Lanes before, total;
};

/// All threads must come here. `scratch` has a word for each warp, and is in use until the next
/// barrier.
PrefixSum sumAcrossBlock(Lanes word, const WordArray &scratch);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SORT_ENTRIES_H
