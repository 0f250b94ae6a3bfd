#include "codegen/cpu/RowBroadcast.h"

#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/Shuffles.h"
#include "codegen/cpu/Tuning.h"

using namespace mlir;

namespace opweld::codegen::cpu {

RowBroadcast::RowBroadcast(Emitter &e, const gk::Size &length, bool hasRowValues)
    : e(e), length(length), divisor(e, length) {
  if (!hasRowValues || hasWholeVectors())
    return;
  Type integer = e.b.getI32Type();
  rowSteps = e.scratch(length + 2 * kLanes, integer);
  // Positions are small, so floats divide them exactly enough.
  Lanes whole = Lanes(e.b, splat(e.b, e.size(length), integer)).to(e.b.getF32Type());
  forRange(e.b, {0, e.size(length) + kLanes}, kLanes, [&](const Int &first) {
    Lanes positions =
        Lanes(e.b, laneNumbers(e.b, integer)) + Lanes(e.b, splat(e.b, first, integer));
    (*rowSteps + first).store((positions.to(e.b.getF32Type()) / whole).toInteger(32).value());
  });
}

Pointer RowBroadcast::reserveColumns(Type element) const {
  return e.scratch(length + kLongVector, element);
}

void RowBroadcast::repeatColumns(const Pointer &values) const {
  forRange(e.b, {0, kLongVector}, 1, [&](const Int &position) {
    (values + (e.size(length) + position)).store((values + columnOf(position)).load());
  });
}

Value RowBroadcast::ofRows(const Pointer &values, const Int &position) const {
  int64_t lanes = e.b.lanes;
  if (length.exactDiv(lanes))
    return splat(e.b, (values + divisor.quotient(position)).load());
  Emitter::Scope scope(e);
  e.b.lanes = kLanes;
  Values parts;
  for (int64_t first = 0; first < lanes; first += kLanes) {
    Int row = divisor.quotient(position + first);
    parts.push_back(rowSteps ? permute(e.b, (values + row).loadVector(),
                                       (*rowSteps + columnOf(position + first)).loadVector())
                             : splat(e.b, (values + row).load()));
  }
  return concatenate(e.b, parts);
}

} // namespace opweld::codegen::cpu
