// A stable sort of each of several *lines* of entries, by ascending key.

#ifndef OPWELD_CODEGEN_CUDA_SORT_SORT_H
#define OPWELD_CODEGEN_CUDA_SORT_SORT_H

#include "codegen/cuda/sort/Entries.h"
#include "codegen/cuda/sort/Steps.h"

namespace opweld::codegen::cuda {

constexpr int64_t kDigitBits = 8;

/// The lines that one block has sorted, which follow each other in its shared memory.
struct SortedBlock {
  EntryArray entries;
  Int firstLine;
  Lanes lines;
};

struct Sort {
  using Part = std::function<Lanes(Emitter &, const Int &line, const Int &position)>;

  /// There are no lines in a form that does not sort.
  gk::Size lines, length;
  /// The lowest digits of the keys that may differ: at least one.
  gk::Size digits;
  int64_t entryBytes = 0;
  Part keyAt, payloadAt;
  /// If given, the entries with at least this key need no digits. They come last, with any such
  /// key.
  std::optional<gk::Size> dropsFrom;
  /// Takes each sorted entry. Without it, they stay in the workspace.
  std::function<void(Emitter &, const Int &line, const Int &rank, const Entry &)> take;
  /// Takes them all at once, in place of `take`. It is only for `addBlockSort`.
  std::function<void(Emitter &, const SortedBlock &)> finishInBlock;

  /// 1 if a line fits shared memory, and else 0.
  gk::Size fitsBlock() const { return isAtMost(length, kSharedEntryBytes / entryBytes); }
  /// Returns the offset at which the sorted lines follow each other, if they stay.
  gk::Size addTo(Steps &steps) const;
};

/// The two forms of `Sort::addTo`, for lines that fit a block and for others. Entries that stay are
/// at `sorted`, which a radix sort also uses on the way.
void addBlockSort(Steps &steps, const Sort &sort, const gk::Size &sorted);
void addRadixSort(Steps &steps, const Sort &sort, const gk::Size &sorted);

/// Makes a call fail if it would sort more than `kMaxSortedLength` entries in a line, or by more
/// rows than that. Fixed sizes are declined with `checkSortedLength`.
void limitSortedLengths(mlir::Block &block);
llvm::Error checkSortedLength(const gk::Size &length);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SORT_SORT_H
