#include "codegen/cuda/scatter/Destinations.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

Destinations::Destinations(const Body &body, const Schedule &loops, const AxisList &layout,
                           const AxisList &along, const AxisList &columns,
                           std::optional<NodeId> index, const Size &rows)
    : along(along), columns(columns), index(index), inner(1), length(body.extentOf(along)),
      rows(rows), lanes(lanesFor(body, loops, columns, kMaxLanes)),
      vectors(ceilDiv(body.extentOf(columns), lanes)) {
  bool isAfter = false;
  for (Axis axis : ArrayRef(layout).drop_back(columns.size())) {
    if (llvm::is_contained(along, axis)) {
      isAfter = true;
      continue;
    }
    lineAxes.push_back(axis);
    inner *= isAfter ? body.extents[axis] : 1;
  }
  lines = body.extentOf(lineAxes);
}

Point Destinations::enterLine(Emitter &e, const Int &line) const {
  return e.enter(e.origin(), lineAxes, line, lines);
}

/// The items lie between the line's two digits, of which the lower counts to `lower`.
static Destinations::Place placeOf(Emitter &e, const Destinations &to, const Int &thread,
                                   const Int &items, const Int &lower) {
  Int vectors = e.size(to.vectors);
  Int column = thread % vectors * to.lanes;
  Int rest = thread / vectors;
  Int line = rest % lower;
  rest = rest / lower;
  line = to.lines == 1 ? 0 : rest / items * lower + line;
  Int item = to.lines == 1 ? rest : rest % items;
  return {line, item, column,
          e.enter(to.enterLine(e, line), to.columns, column, to.vectors * to.lanes, to.lanes)};
}

Destinations::Place Destinations::placeInTensor(Emitter &e, const Int &thread,
                                                const Int &items) const {
  return placeOf(e, *this, thread, items, e.size(inner));
}

Destinations::Place Destinations::placeInLine(Emitter &e, const Int &thread,
                                              const Int &items) const {
  return placeOf(e, *this, thread, items, 1);
}

Lanes Destinations::rowAt(Emitter &e, Point &point) const {
  Lanes row(e.b, e.value(point, *index), /*isUnsigned=*/true);
  return atMost(row, row.with(e.get(e.size(rows))).toInteger(64));
}

Sort Destinations::sort(const Size &isTaken) const {
  Sort sort{
      .lines = lines * isTaken, .length = length, .digits = 1, .entryBytes = 8, .dropsFrom = rows};
  for (int64_t bits = kDigitBits; bits < 32; bits += kDigitBits)
    sort.digits += exceeds(rows, int64_t(1) << bits);
  sort.keyAt = [*this](Emitter &e, const Int &line, const Int &position) {
    Point point = enterPosition(e, enterLine(e, line), position);
    return rowAt(e, point);
  };
  sort.payloadAt = [](Emitter &e, const Int &, const Int &position) { return toWord(e, position); };
  return sort;
}

llvm::Error Destinations::checkLengths() const {
  if (areSearched() == 1)
    return llvm::Error::success();
  if (llvm::Error error = checkSortedLength(length))
    return error;
  return checkSortedLength(rows);
}

SortedLine::SortedLine(Emitter &e, const Destinations &to, const Int &line, const Size &offset,
                       int64_t entryBytes)
    : entries{e, e.workspace(offset), entryBytes}, length(e.size(to.length)), rows(e.size(to.rows)),
      first(line * length) {}

Condition SortedLine::isKept(Lanes row) const {
  return (row < toWord(entries.e, rows).to(row.element())).value();
}

Condition SortedLine::borders(const Int &slot, const Int &neighbour, Lanes row) const {
  Emitter &e = entries.e;
  Int inside = min(max(neighbour, 0), length - 1);
  Lanes differs = (*this)[inside].key != row;
  Lanes isBorder = differs | differs.with(e.isEqual(inside, slot));
  return e.both(isKept(row), isBorder.value());
}

} // namespace opweld::codegen::cuda
