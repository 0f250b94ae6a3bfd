// What all generated code is built with.

#ifndef OPWELD_CODEGEN_COMMON_BUILDER_H
#define OPWELD_CODEGEN_COMMON_BUILDER_H

#include "mlir/IR/Builders.h"

namespace opweld::codegen {

class Lanes;

/// Instructions that only some machines have, for vectors of f32 that fill whole registers. Each
/// stands in for portable code with the same results, and is null where the machine lacks it.
struct NativeMath {
  int64_t registerLanes = 1;
  /// x·2^n for a whole number n, rounded once.
  Lanes (*scale)(Lanes x, Lanes n) = nullptr;
  /// The i16 bits of the nearest bfloat16, except that a subnormal number may give zero.
  Lanes (*toBFloat)(Lanes x) = nullptr;
  Lanes (*isSubnormal)(Lanes x) = nullptr;
};

struct Builder : mlir::ImplicitLocOpBuilder {
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  Builder(const ImplicitLocOpBuilder &base) : ImplicitLocOpBuilder(base) {}

  NativeMath native;
};

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_BUILDER_H
