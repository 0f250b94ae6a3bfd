// What an elementwise op takes on any target.

#ifndef OPWELD_CODEGEN_COMMON_OPCOST_H
#define OPWELD_CODEGEN_COMMON_OPCOST_H

#include "ir/kernel/Body.h"

namespace opweld::codegen {

/// Whether `map` is 2^x, which is computed as an exponential.
bool isPowerOfTwo(const gk::Body &body, const gk::Node &map);

/// Roughly the instructions of a `MapNode`, for one vector.
unsigned instructionsOf(const gk::Body &body, const gk::Node &map);

/// For cost models, with typical values for the run-time sizes.
inline double estimate(const gk::Size &size) { return static_cast<double>(size.estimate()); }

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_OPCOST_H
