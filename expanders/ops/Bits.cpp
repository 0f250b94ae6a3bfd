// The ops on the bits of numbers.

#include "expanders/ElementTypes.h"
#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using gk::MapKind;

unsigned widthOf(Tensor x) { return x.element().getIntOrFloatBitWidth(); }
Type unsignedLike(Type element) {
  return IntegerType::get(element.getContext(), element.getIntOrFloatBitWidth(),
                          IntegerType::Unsigned);
}
Tensor bitsOf(Tensor x) { return bitcast(x, unsignedLike(x.element())); }

Tensor operator&(Tensor a, Tensor b) { return map(MapKind::And, {a, b}); }
Tensor operator|(Tensor a, Tensor b) { return map(MapKind::Or, {a, b}); }
Tensor operator<<(Tensor a, Tensor b) { return map(MapKind::ShiftLeft, {a, b}); }
Tensor operator>>(Tensor a, Tensor b) { return map(MapKind::ShiftRight, {a, b}); }

/// The pieces of each element along a new last axis, the lowest first.
Tensor split(Tensor bits, Type piece) {
  unsigned width = piece.getIntOrFloatBitWidth();
  Tensor shifts = castTo(iota(bits.builder(), widthOf(bits) / width) * width, bits.element());
  return castTo(insertAxes(bits, bits.rank()) >> shifts, piece);
}

/// The inverse of `split`.
Tensor join(Tensor pieces, Type whole) {
  unsigned width = widthOf(pieces);
  int64_t count = whole.getIntOrFloatBitWidth() / width;
  int64_t last = pieces.rank() - 1;
  if (!Requirement(pieces.builder())
           .equal(last < 0 ? 1 : pieces.count(last), count)
           .orRefuse("x has shape {0}, but needs a last axis of {1} to fill {2} bits", pieces.str(),
                     count, count * width))
    return pieces.builder().poison();
  auto piece = [&](int64_t k) {
    return castTo(dropAxes(sliceAlong(pieces, last, k, 1), last), whole);
  };
  Tensor bits = piece(0);
  for (int64_t k = 1; k < count; ++k)
    bits = bits | piece(k) << static_cast<double>(k * width);
  return bits;
}

Results bitcastOp(OpCall &op) {
  Tensor x = op.input(0);
  StringRef name = op.text("dst_type");
  Type target = elementNamed(name, op.builder.ops.getContext());
  if (!target)
    return op.refuse("dst_type is {0}, which is no type", quote(name));
  if (isBool(x.element()) || isBool(target) || isComplex(target))
    return op.decline("it casts the bits of integers and floats, not {0} to {1}",
                      nameOf(x.element()), name);
  unsigned width = target.getIntOrFloatBitWidth();
  if (width != widthOf(x))
    x = (width < widthOf(x) ? split : join)(bitsOf(x), unsignedLike(target));
  return {bitcast(x, target)};
}

/// Adds neighbouring fields of 1, 2 and 4 bits. A product then adds up the bytes in the highest.
Tensor countOnes(Tensor bits) {
  unsigned width = widthOf(bits);
  auto inEachByte = [&](uint8_t pattern) {
    return bits.builder().constant(DenseElementsAttr::get(
        gk::tensorType({}, bits.element()), APInt::getSplat(width, APInt(8, pattern))));
  };
  Tensor pairs = bits - (bits >> 1 & inEachByte(0x55));
  Tensor nibbles = (pairs & inEachByte(0x33)) + (pairs >> 2 & inEachByte(0x33));
  Tensor bytes = (nibbles + (nibbles >> 4)) & inEachByte(0x0f);
  return bytes * inEachByte(1) >> (width - 8);
}

/// Sets all bits below the highest one, and counts the rest.
Tensor countLeadingZeros(Tensor bits) {
  for (unsigned shift = 1, width = widthOf(bits); shift < width; shift *= 2)
    bits = bits | bits >> shift;
  return countOnes(map(MapKind::Not, {bits}));
}

Results count(const OpCall &op, Tensor (*counter)(Tensor), Type result) {
  Tensor x = op.input(0);
  if (!gk::contains(gk::Domain::Integer, x.element()))
    return op.refuse("x is {0}, but must hold integers", nameOf(x.element()));
  return {castTo(counter(bitsOf(x)), result)};
}

} // namespace

OpRows bitOps() {
  return {
      {.names = {"Bitcast"},
       .kind = OpKind::Primitive,
       .inputs = {{"x"}},
       .attrs = {{"dst_type", AttrType::Text}},
       .expand = bitcastOp,
       .summary = "The bits of x as dst_type; the narrower type has its pieces in a last axis, "
                  "lowest first"},
      {.names = {"PopulationCount"},
       .kind = OpKind::Primitive,
       .inputs = {{"x"}},
       .expand =
           [](OpCall &op) {
             return count(op, countOnes, op.builder.ops.getIntegerType(8, /*isSigned=*/false));
           },
       .summary = "How many bits of an integer are 1, in uint8 or the declared type"},
      {.names = {"CountLeadingZeros"},
       .kind = OpKind::Primitive,
       .inputs = {{"x"}},
       .expand = [](OpCall &op) { return count(op, countLeadingZeros, op.input(0).element()); },
       .summary = "How many bits of an integer lie above its highest 1"},
  };
}

} // namespace opweld::expanders
