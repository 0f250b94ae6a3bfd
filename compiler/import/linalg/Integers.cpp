#include "compiler/import/linalg/Integers.h"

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

} // namespace opweld::imports
