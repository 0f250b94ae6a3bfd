// What the sweeps over a group of rows are given: values that are the same along a row, or in all
// rows. Each is computed once, with vectors along its own axis, and staged in scratch memory.

#ifndef OPWELD_CODEGEN_CPU_GROUPS_GROUPVALUES_H
#define OPWELD_CODEGEN_CPU_GROUPS_GROUPVALUES_H

#include "codegen/cpu/cost/RowGroups.h"
#include "codegen/cpu/groups/RowBroadcast.h"

#include "llvm/ADT/MapVector.h"

namespace opweld::codegen::cpu {

class GroupValues {
public:
  using Nodes = llvm::ArrayRef<gk::NodeId>;

  /// `all` is what the sweeps are given, and `goesAcross` whether any may go across the rows.
  GroupValues(Emitter &e, const RowGroups &groups, const gk::Size &maxRows,
              llvm::SmallVector<gk::NodeId> all, bool goesAcross);

  /// Those that depend on the leading loops are staged by each task, and the others only once.
  void stageColumns(bool withinTask);
  /// Stages those of `wanted` that differ between `rows`, unless that has been done.
  void stageRows(Nodes wanted, const Range &rows);
  /// Says where the partial of each row is.
  void addReduction(gk::NodeId id, const Pointer &partials) { rowPartials.insert({id, partials}); }

  // Each of these defines nodes from what has been staged. Rows count from the group's first.

  /// For a vector of the rows from `row` on.
  void defineRows(const Int &row);
  /// For the vectors of one row, and then for the one at `column`.
  void defineRow(Nodes given, const Int &row);
  void defineColumns(Nodes given, const Int &column);
  /// For a vector across the rows, at `position` in the group.
  void defineAcross(Nodes given, const Int &position);

private:
  using Staged = llvm::SmallMapVector<gk::NodeId, Pointer, 4>;

  bool variesOver(gk::NodeId id, const gk::AxisList &axes) const {
    return e.body.nodes[id].axes & gk::setOf(axes);
  }
  llvm::SmallVector<gk::NodeId> ofRows(Nodes ids) const;
  llvm::SmallVector<gk::NodeId> loadsOfRows() const;
  mlir::Type stagedType(gk::NodeId id) const;
  void stage(const Pointer &to, gk::NodeId id);
  void unstage(gk::NodeId id, mlir::Value staged);

  Emitter &e;
  const RowGroups &groups;
  gk::Size length, maxRows;
  llvm::SmallVector<gk::NodeId> all;
  bool goesAcross;
  RowBroadcast broadcast;
  Staged rowValues, columnValues, rowPartials;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_GROUPS_GROUPVALUES_H
