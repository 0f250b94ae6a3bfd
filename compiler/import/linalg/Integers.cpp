#include "compiler/import/linalg/Integers.h"

#include "compiler/import/linalg/Composites.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {

using enum gk::MapKind;

Type integerType(TensorBuilder &builder, unsigned bits, bool isUnsigned) {
  return IntegerType::get(builder.ops.getContext(), bits,
                          isUnsigned ? IntegerType::Unsigned : IntegerType::Signless);
}

Tensor withSign(Tensor x, bool isUnsigned) {
  if (x.builder().failed())
    return x.builder().poison();
  unsigned bits = x.element().getIntOrFloatBitWidth();
  Tensor y = castTo(x, integerType(x.builder(), std::max(bits, 8U), isUnsigned));
  return bits == 1 && !isUnsigned ? -y : y;
}

Tensor wrapTo(Tensor x, Type element) {
  if (x.builder().failed() || x.element() == element || !isBool(element))
    return castTo(x, element);
  if (isFloat(x.element()))
    x = castTo(x, x.builder().ops.getI8Type());
  return castTo(map(And, {x, 1}), element);
}

/// −⌊−a/b⌋ would overflow for the lowest `a`.
Tensor ceilingQuotient(Tensor a, Tensor b) {
  Tensor floor = map(FloorDiv, {a, b});
  return select(equal(map(Mod, {a, b}), 0), floor, floor + 1);
}

Tensor countOnes(Tensor x) {
  return isBool(x.element()) ? x : castTo(expandOp("PopulationCount", x), x.element());
}

Tensor countLeadingZeros(Tensor x) {
  return isBool(x.element()) ? map(Not, {x}) : expandOp("CountLeadingZeros", x);
}

/// x − 1 turns just those zeros into ones.
Tensor countTrailingZeros(Tensor x) {
  return isBool(x.element()) ? map(Not, {x}) : countOnes(map(And, {map(Not, {x}), x - 1}));
}

/// Long multiplication on halves, none of whose steps overflows. Only an upper half has a sign.
Tensor highProduct(Tensor a, Tensor b) {
  unsigned bits = a.element().getIntOrFloatBitWidth() / 2;
  auto upper = [&](Tensor x) { return map(ShiftRight, {x, bits}); };
  auto lower = [&](Tensor x) { return map(And, {x, double((uint64_t(1) << bits) - 1)}); };
  Tensor middle = upper(a) * lower(b) + lower(upper(lower(a) * lower(b)));
  return upper(a) * upper(b) + upper(middle) + upper(lower(a) * upper(b) + lower(middle));
}

} // namespace opweld::imports
