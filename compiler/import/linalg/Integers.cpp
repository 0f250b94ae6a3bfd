#include "compiler/import/linalg/Integers.h"

#include "ir/Ops.h"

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

Tensor exclusiveOr(Tensor a, Tensor b) {
  return map(And, {map(Or, {a, b}), map(Not, {map(And, {a, b})})});
}

/// −⌊−a/b⌋ would overflow for the lowest `a`.
Tensor ceilingQuotient(Tensor a, Tensor b) {
  Tensor floor = map(FloorDiv, {a, b});
  return select(equal(map(Mod, {a, b}), 0), floor, floor + 1);
}

Tensor powerOfTwo(Tensor n, unsigned bits) {
  TensorBuilder &builder = n.builder();
  Type type = integerType(builder, bits, /*isUnsigned=*/true);
  auto known = builder.failed() ? nullptr : dyn_cast_or_null<IntegerAttr>(gk::splatOf(n.value()));
  if (!known || known.getValue().uge(bits))
    return map(Pow, {2, castTo(n, type)});
  double power = std::ldexp(1, int(known.getValue().getZExtValue()));
  return broadcast(builder.scalar(power, type), n.shape());
}

/// The complement of a negative number shifts as an unsigned one does.
Tensor shiftRight(Tensor x, Tensor power) {
  Tensor isNegative = x < 0;
  Tensor shifted = withSign(select(isNegative, map(Not, {x}), x), /*isUnsigned=*/true) / power;
  return castTo(select(isNegative, map(Not, {shifted}), shifted), x.element());
}

} // namespace opweld::imports
