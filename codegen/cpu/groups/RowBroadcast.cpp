#include "codegen/cpu/groups/RowBroadcast.h"

#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/vectors/Shuffles.h"

using namespace mlir;

namespace opweld::codegen::cpu {

RowBroadcast::RowBroadcast(Emitter &e, const gk::Size &length, bool hasRowValues)
    : e(e), length(length), divisor(e, length) {
  if (!hasRowValues || length.exactDiv(kLanes))
    return;
  Type integer = e.b.getI32Type();
  rowSteps = e.scratch(length + kLongVector + kLanes, integer);
  // Positions are small, so floats divide them exactly enough.
  Lanes whole = Lanes(e.b, splat(e.b, e.size(length), integer)).to(e.b.getF32Type());
  forRange(e.b, {0, e.size(length) + kLongVector}, kLanes, [&](const Int &first) {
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

Value RowBroadcast::load(const Pointer &from, int64_t lanes) const {
  Emitter::Scope scope(e);
  e.b.lanes = lanes;
  return rowSteps ? from.loadVector() : splat(e.b, from.load());
}

Values RowBroadcast::fromWindows(ArrayRef<Pointer> arrays, const Int &position, int64_t span,
                                 int64_t window) const {
  const int64_t step = rowSteps ? registerLanes(e.b) : span;
  return llvm::map_to_vector(arrays, [&](const Pointer &values) {
    Values parts;
    for (int64_t first = 0; first < e.b.lanes; first += step) {
      Int row = divisor.quotient(position + first / span * span);
      Value part = load(values + row, window);
      if (rowSteps) {
        Pointer sources = *rowSteps + position + row * e.size(0 - length) + first;
        part = permute(e.b, part, load(sources, step));
      }
      parts.push_back(part);
    }
    return concatenate(e.b, parts);
  });
}

Values RowBroadcast::ofRows(ArrayRef<Pointer> arrays, const Int &position) const {
  const int64_t lanes = e.b.lanes;
  if (!rowSteps) {
    int64_t span = length.exactDiv(lanes) ? lanes : kLanes;
    return fromWindows(arrays, position, span, span);
  }
  const int64_t narrow = registerLanes(e.b);
  const int64_t window = cheapTableLanes(e.b);
  // Wherever it starts, a span meets at most (span − 2) / length + 2 rows.
  auto fits = [&](int64_t span) { return exceeds(length, (span - 2) / (window - 1)); };
  for (int64_t span = lanes; span >= narrow && length.isConstant(); span /= 2)
    if (fits(span) == 1)
      return fromWindows(arrays, position, span, window);
  auto withAnyLength = [&] { return fromWindows(arrays, position, narrow, narrow); };
  if (e.mask() || length == 1)
    return withAnyLength();
  auto byRegisters = [&] {
    // Rows of 2 fit half a register too, unless the vector starts inside one.
    return either(
        e.b, window == narrow ? 0 : e.size(length - 1) - position % 2,
        [&] { return fromWindows(arrays, position, narrow, window); }, withAnyLength);
  };
  return either(
      e.b, e.size(fits(lanes)), [&] { return fromWindows(arrays, position, lanes, window); },
      byRegisters);
}

} // namespace opweld::codegen::cpu
