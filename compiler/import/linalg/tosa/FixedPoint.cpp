// TOSA's ops that shift, scale or saturate integers.

#include "compiler/import/linalg/tosa/FixedPoint.h"

#include "compiler/import/linalg/Integers.h"
#include "ir/Ops.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

using enum gk::MapKind;
using enum Takes;

Tensor toInt64(Tensor x) { return castTo(x, x.builder().ops.getI64Type()); }

/// x/2ⁿ with ties upward: the last bit that is shifted out is added. For n = 0 there is none, and
/// an unsigned shift by −1 gives 0.
Tensor shiftRightRounding(Tensor x, Tensor n) {
  Tensor bits = withSign(x, /*isUnsigned=*/true);
  Tensor lastBit = map(And, {map(ShiftRight, {bits, castTo(n, bits.element()) - 1}), 1});
  return map(ShiftRight, {x, castTo(n, x.element())}) + castTo(lastBit, x.element());
}

/// x·multiplier/2^shift in i64: the specification's apply_scale_32 and apply_scale_16.
Tensor applyScale(Tensor x, Tensor multiplier, Tensor shift, bool roundsTwice) {
  Tensor product = toInt64(x) * toInt64(multiplier);
  if (roundsTwice) {
    Tensor nudged = select(toInt64(x) < 0, product - 0x1p30, product + 0x1p30);
    product = select(31 < toInt64(shift), nudged, product);
  }
  return shiftRightRounding(product, shift);
}

Tensor multiply(const TosaOp &op) {
  if (isFloat(op[0].element()) || isFloat(op.element))
    return op[0] * op[1];
  if (gk::splatOf(op[2].value()) == scalarOf(0, op[2].element()))
    return castTo(op[0], op.element) * castTo(op[1], op.element);
  return castTo(applyScale(op[0], op[1], op.scalar(2), /*roundsTwice=*/false), op.element);
}

Tensor negate(const TosaOp &op) {
  if (isFloat(op[0].element()))
    return -op[0];
  Type wide = op.builder.ops.getIntegerType(op.element.getIntOrFloatBitWidth() < 32 ? 32 : 64);
  return quantize(-op.centered(op[0], 1, wide), op.scalar(2), op.element);
}

/// `input_unsigned` and `output_unsigned` say how to read signless bits.
Tensor rescale(const TosaOp &op) {
  Tensor x = op[0];
  if (isFloat(op.element) || isFloat(op[3].element()) || isFloat(op[4].element()))
    return op.builder.fail("the result and the zero points must be integers");
  bool isFromUnsigned = op.flag("input_unsigned") || x.element().isUnsignedInteger();
  bool isToUnsigned = op.flag("output_unsigned") || op.element.isUnsignedInteger();
  auto factor = [&](unsigned operand, const char *name) {
    if (!op.flag("per_channel") || x.rank() == 0)
      return op.scalar(operand);
    return expectShape(op[operand], x.sizes(x.rank() - 1), name, "the input's last axis");
  };
  Tensor multiplier = factor(1, "multiplier");
  Tensor shift = factor(2, "shift");
  Tensor centered = toInt64(withSign(x, isFromUnsigned));
  centered = centered - toInt64(withSign(op.scalar(3), isFromUnsigned));
  Tensor scaled = applyScale(centered, multiplier, shift, op.roundsTwice());
  Type range = integerType(op.builder, op.element.getIntOrFloatBitWidth(), isToUnsigned);
  return castTo(quantize(scaled, withSign(op.scalar(4), isToUnsigned), range), op.element);
}

/// An 8-bit input has an entry for each value. Of a 16-bit one, the high 9 bits choose two entries,
/// and the low 7 interpolate between them and stay as the result's fraction.
Tensor lookUp(const TosaOp &op) {
  Type input = op[0].element();
  unsigned bits = input.getIntOrFloatBitWidth();
  if (bits > 16)
    return op.builder.decline("the input is {0}, but must have 8 or 16 bits", nameOf(input));
  int64_t entries = bits == 8 ? 256 : 513;
  if (!requireAtMost(op.builder, entries, op[1].count()))
    return op.builder.fail("the table has shape {0}, but needs {1} entries", op[1].str(), entries);
  Tensor position = toInt64(op[0]) + (input.isUnsignedInteger() ? 0 : 1 << (bits - 1));
  auto entry = [&](Tensor index) { return castTo(take(op[1], index, 0), op.element); };
  if (bits == 8)
    return entry(position);
  Tensor index = position / 128;
  Tensor fraction = castTo(position - index * 128, op.element);
  Tensor base = entry(index);
  return base * 128 + (entry(index + 1) - base) * fraction;
}

template <gk::MapKind Kind>
Tensor logicalShift(const TosaOp &op) {
  Tensor bits = withSign(op[0], /*isUnsigned=*/true);
  return castTo(map(Kind, {bits, castTo(op[1], bits.element())}), op.element);
}

Tensor arithmeticShift(const TosaOp &op) {
  return op.flag("round") ? shiftRightRounding(op[0], op[1]) : map(ShiftRight, op.operands);
}

constexpr TosaRow kRows[] = {
    {"apply_scale", Integers,
     [](const TosaOp &op) {
       return castTo(applyScale(op[0], op[1], op[2], op.roundsTwice()), op.element);
     }},
    {"arithmetic_right_shift", Integers, arithmeticShift},
    {"logical_left_shift", Integers, logicalShift<ShiftLeft>},
    {"logical_right_shift", Integers, logicalShift<ShiftRight>},
    {"mul", Numbers, multiply},
    {"negate", Numbers, negate},
    {"rescale", Integers, rescale},
    {"table", Integers, lookUp},
};

} // namespace

Tensor quantize(Tensor x, Tensor zeroPoint, Type element) {
  Tensor y = x + castTo(zeroPoint, x.element());
  if (unsigned bits = element.getIntOrFloatBitWidth(); bits < 64) {
    double lowest = element.isUnsignedInteger() ? 0 : double(llvm::minIntN(bits));
    y = minimum(maximum(y, lowest), lowest + double(llvm::maxUIntN(bits)));
  }
  return castTo(y, element);
}

Tensor divideByCount(Tensor total, Tensor count, int64_t maxCount) {
  // The least k for which 2ᵏ is not below the count.
  Tensor k = indexOf(total.builder(), 0);
  for (int64_t step = 1; step < std::min<int64_t>(maxCount, INT32_MAX); step *= 2)
    k = k + toInt64(double(step) < count);
  Tensor multiplier = map(ShiftLeft, {0x1p30 + 1, k}) / count;
  return shiftRightRounding(total * multiplier, k + 30);
}

ArrayRef<TosaRow> tosaFixedPointOps() { return kRows; }

} // namespace opweld::imports
