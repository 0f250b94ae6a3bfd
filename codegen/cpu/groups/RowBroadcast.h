// Broadcasts a value for each row, or for each column, over rows that lie end to end.

#ifndef OPWELD_CODEGEN_CPU_GROUPS_ROWBROADCAST_H
#define OPWELD_CODEGEN_CPU_GROUPS_ROWBROADCAST_H

#include "codegen/cpu/emit/SmallDivisor.h"

namespace opweld::codegen::cpu {

class RowBroadcast {
public:
  /// For rows of `length` elements. Emits the tables that `ofRows` needs if `hasRowValues`.
  RowBroadcast(Emitter &e, const gk::Size &length, bool hasRowValues);

  /// Memory for a value of each column, and what lets a vector be read past the last one.
  Pointer reserveColumns(mlir::Type element) const;
  void repeatColumns(const Pointer &values) const;

  Int columnOf(const Int &position) const { return divisor.remainder(position); }
  /// For each of `arrays`, which hold a value for each row, the vector at `position` in a group.
  Values ofRows(llvm::ArrayRef<Pointer> arrays, const Int &position) const;

private:
  mlir::Value load(const Pointer &from, int64_t lanes) const;
  /// `ofRows` where each `span` lanes look their rows up in one window of `window` rows.
  Values fromWindows(llvm::ArrayRef<Pointer> arrays, const Int &position, int64_t span,
                     int64_t window) const;

  Emitter &e;
  gk::Size length;
  SmallDivisor divisor;
  /// Entry k is k / length. There is none if no vector leaves its row.
  std::optional<Pointer> rowSteps;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_GROUPS_ROWBROADCAST_H
