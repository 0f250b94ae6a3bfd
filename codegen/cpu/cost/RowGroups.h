// When the CPU takes short rows in groups.
//
// A loop over one short row wastes lanes, and waits for each reduction in turn. A group lays its
// rows end to end instead, as they lie in memory, and runs vectors across their borders. What is
// the same along a row, or in all rows, is computed beforehand and broadcast over the lanes.

#ifndef OPWELD_CODEGEN_CPU_COST_ROWGROUPS_H
#define OPWELD_CODEGEN_CPU_COST_ROWGROUPS_H

#include "ir/kernel/Schedule.h"

namespace opweld::codegen::cpu {

constexpr int64_t kLongestGroupedRow = 1024;
/// Rows of whole vectors waste no lanes, so from here on they only lose by a group's staging.
constexpr int64_t kLongestWholeRow = 128;

struct RowGroups {
  /// The loops around the rows, the rows, and the rows with the inner loop.
  gk::AxisList leading, rows, flat;
  /// 1 if the rows are short enough and 0 if not, which a run-time length leaves open.
  gk::Size applies;

  /// For rows of up to `longest` elements. They are the middle loop if there is one, and else the
  /// last outer axes. Nothing if some operand's rows do not follow each other, or groups never pay.
  static std::optional<RowGroups> upTo(int64_t longest, const gk::Body &body,
                                       const gk::Schedule &schedule);

  /// Whether `node` differs from row to row and along each, if a row has more than one element.
  bool variesFully(const gk::Node &node) const {
    gk::AxisSet inner = gk::setOf(flat) & ~gk::setOf(rows);
    return (node.axes & gk::setOf(rows)) && (!inner || (node.axes & inner));
  }
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_COST_ROWGROUPS_H
