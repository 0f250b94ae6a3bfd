// The indices of a scatter or an update, which say to which row of the result each element goes.

#ifndef OPWELD_CODEGEN_CUDA_SCATTER_DESTINATIONS_H
#define OPWELD_CODEGEN_CUDA_SCATTER_DESTINATIONS_H

#include "codegen/cuda/sort/Sort.h"

namespace opweld::codegen::cuda {

/// The source's axes are [before, along, after, columns]. The *columns* are the last ones along
/// which the index stays the same, and each point of `before` and `after` has a *line* of indices.
struct Destinations {
  /// For the source's `layout`, which has `along` and ends in `columns`.
  Destinations(const gk::Body &body, const gk::Schedule &loops, const gk::AxisList &layout,
               const gk::AxisList &along, const gk::AxisList &columns,
               std::optional<gk::NodeId> index, const gk::Size &rows);

  /// A thread's vector of the columns, in one of several items of a line.
  struct Place {
    Int line, item, column;
    /// At the line and the vector.
    Point point;
  };

  gk::Size threadsFor(const gk::Size &items) const { return lines * items * vectors; }
  /// Neighbouring threads are neighbours in a tensor that has the items in place of `along`.
  Place placeInTensor(Emitter &e, const Int &thread, const Int &items) const;
  /// Neighbouring threads are neighbours in the sorted lines.
  Place placeInLine(Emitter &e, const Int &thread, const Int &items) const;

  Point enterLine(Emitter &e, const Int &line) const;
  Point enterPosition(Emitter &e, const Point &line, const Int &position) const {
    return e.enter(line, along, position, length);
  }
  /// The index as an unsigned i64, which is `rows` where it is out of range.
  Lanes rowAt(Emitter &e, Point &point) const;

  /// 1 if the lines are so short that each thread can look through its own, and else 0.
  gk::Size areSearched() const { return isAtMost(length, kMaxSearchedIndices); }
  /// Of the positions by their rows, where `isTaken` is 1.
  Sort sort(const gk::Size &isTaken) const;
  llvm::Error checkLengths() const;

  gk::AxisList lineAxes, along, columns;
  std::optional<gk::NodeId> index;
  /// `inner` counts the points of `after`.
  gk::Size lines, inner, length, rows;
  int64_t lanes;
  gk::Size vectors;
};

/// One line of what `Destinations::sort` leaves. The entries of one row are its *segment*.
class SortedLine {
public:
  SortedLine(Emitter &e, const Destinations &to, const Int &line, const gk::Size &offset,
             int64_t entryBytes);

  Entry operator[](const Int &slot) const { return entries.load(first + slot); }
  /// Whether `slot`, which holds `row`, is the first of a segment, and whether it is the last.
  Condition begins(const Int &slot, Lanes row) const { return borders(slot, slot - 1, row); }
  Condition ends(const Int &slot, Lanes row) const { return borders(slot, slot + 1, row); }
  /// Whether `row` is in range.
  Condition isKept(Lanes row) const;

private:
  Condition borders(const Int &slot, const Int &neighbour, Lanes row) const;

  EntryArray entries;
  Int length, rows, first;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SCATTER_DESTINATIONS_H
