// What a product costs, in the units of the other schedules.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_COSTS_H
#define OPWELD_CODEGEN_CPU_PRODUCT_COSTS_H

#include "codegen/cpu/product/Tiling.h"

namespace opweld::codegen::cpu {

/// A cycle of the nominal core does a multiply-add of `kLanes`.
inline double instructionsOf(const Tiling &tiling) { return 1.5 * tiling.cycles; }

/// The loops of a contraction. Inner products, which have only `outer`, put their lanes along it.
llvm::Expected<gk::Schedule> productLoops(const gk::Body &body);

/// Without the launch. Writing the results does not overlap with the arithmetic.
double productNanoseconds(const gk::Body &body, const gk::Schedule &schedule);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_COSTS_H
