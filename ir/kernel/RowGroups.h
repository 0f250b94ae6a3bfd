// When the CPU takes short rows in groups.
//
// A loop over one short row wastes lanes, and waits for each reduction in turn. A group lays its
// rows end to end instead, as they lie in memory, and runs vectors across their borders. What is
// the same along a row, or in all rows, is computed beforehand and spread over the lanes.

#ifndef OPWELD_IR_KERNEL_ROWGROUPS_H
#define OPWELD_IR_KERNEL_ROWGROUPS_H

#include "ir/kernel/Schedule.h"

namespace opweld::gk::cpu {

struct RowGroups {
  /// The loops around the rows, the rows, and the rows with the inner loop.
  AxisList leading, rows, flat;
  /// 1 if the rows are short enough and 0 if not, which a run-time length leaves open.
  Size applies;

  /// Nothing if some operand's rows do not follow each other, or if groups never pay.
  static std::optional<RowGroups> of(const Body &body, const Schedule &schedule);

  /// Whether `node` differs from row to row and along each.
  bool variesFully(const Node &node) const {
    return (node.axes & setOf(rows)) && (node.axes & setOf(flat) & ~setOf(rows));
  }
};

} // namespace opweld::gk::cpu

#endif // OPWELD_IR_KERNEL_ROWGROUPS_H
