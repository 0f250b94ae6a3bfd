// MLIR's integers have no sign, and each op says how it reads them. Those of `gk` have one.

#ifndef OPWELD_COMPILER_FORMATS_UPSTREAM_INTEGERS_H
#define OPWELD_COMPILER_FORMATS_UPSTREAM_INTEGERS_H

#include "expanders/ElementTypes.h"
#include "expanders/TensorBuilder.h"

namespace opweld::formats {

/// The bits of `x` as a signed or an unsigned integer. An i1 gets eight, so that it has arithmetic.
inline expanders::Tensor withSign(expanders::Tensor x, bool isUnsigned) {
  if (x.builder().failed())
    return x.builder().poison();
  unsigned bits = x.element().getIntOrFloatBitWidth();
  auto sign = isUnsigned ? mlir::IntegerType::Unsigned : mlir::IntegerType::Signless;
  expanders::Tensor y =
      castTo(x, mlir::IntegerType::get(x.element().getContext(), std::max(bits, 8U), sign));
  return bits == 1 && !isUnsigned ? -y : y;
}

/// `x` cast to `element`. An i1 is the lowest bit of an integer, not the test for zero.
inline expanders::Tensor wrapTo(expanders::Tensor x, mlir::Type element) {
  if (x.builder().failed() || x.element() == element || !expanders::isBool(element))
    return castTo(x, element);
  return castTo(expanders::isFloat(x.element()) ? x : expanders::map(gk::MapKind::And, {x, 1}),
                element);
}

} // namespace opweld::formats

#endif // OPWELD_COMPILER_FORMATS_UPSTREAM_INTEGERS_H
