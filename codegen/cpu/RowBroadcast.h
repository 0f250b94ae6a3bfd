// Broadcasts a value for each row, or for each column, over rows that lie end to end.

#ifndef OPWELD_CODEGEN_CPU_ROWBROADCAST_H
#define OPWELD_CODEGEN_CPU_ROWBROADCAST_H

#include "codegen/cpu/SmallDivisor.h"

namespace opweld::codegen::cpu {

class RowBroadcast {
public:
  /// For rows of `length` elements. Emits the tables that `ofRows` needs if `hasRowValues`.
  RowBroadcast(Emitter &e, const gk::Size &length, bool hasRowValues);

  /// Whether each vector that starts on a multiple of its length lies within one row.
  bool hasWholeVectors() const { return length.exactDiv(kLanes).has_value(); }

  /// Memory for a value of each column, and what lets a vector be read past the last one.
  Pointer reserveColumns(mlir::Type element) const;
  void repeatColumns(const Pointer &values) const;

  Int columnOf(const Int &position) const { return divisor.remainder(position); }
  /// The vector at `position` in a group, from the values of its rows.
  mlir::Value ofRows(const Pointer &values, const Int &position) const;

private:
  Emitter &e;
  gk::Size length;
  SmallDivisor divisor;
  /// Entry k is k / length.
  std::optional<Pointer> rowSteps;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_ROWBROADCAST_H
