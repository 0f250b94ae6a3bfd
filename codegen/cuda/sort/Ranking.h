// The rows of a `gk.top_k` as entries, of which the least is the first result.

#ifndef OPWELD_CODEGEN_CUDA_SORT_RANKING_H
#define OPWELD_CODEGEN_CUDA_SORT_RANKING_H

#include "codegen/cuda/sort/Sort.h"

namespace opweld::codegen::cuda {

struct Ranking {
  Ranking(const gk::Body &body, const gk::Schedule &loops);

  Lanes keyAt(Emitter &e, const Int &row, const Int &position) const;
  /// The entries of `count` vectors that start at `first` and follow at `stride`, all loaded at
  /// once. Those from `end` on are none. `first`, `stride` and a short `end` are whole vectors.
  llvm::SmallVector<Entry> load(Emitter &e, const Int &row, const Int &first, const Int &stride,
                                int64_t count, const Int &end) const;
  void store(Emitter &e, const Int &row, const Int &rank, const Entry &entry) const;

  gk::SerialAxes axes;
  gk::NodeId source;
  /// There are no rows in a form that another takes.
  gk::Size rows, length, results;
  int64_t keyBytes, entryBytes, lanes;
};

/// The most results for which `addSelection` works.
inline int64_t maxSelected(const Ranking &ranking) {
  return kSharedEntryBytes / ranking.entryBytes / 4;
}
/// Reads each row once, however long it is.
void addSelection(Steps &steps, const Ranking &ranking);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SORT_RANKING_H
