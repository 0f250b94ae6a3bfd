// Short names for the functions that give and combine bools.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_CONDITIONS_H
#define OPWELD_COMPILER_IMPORT_LINALG_CONDITIONS_H

#include "expanders/Indexing.h"

namespace opweld::imports {

using expanders::map;
using expanders::Tensor;

inline Tensor isNan(Tensor x) { return map(gk::MapKind::IsNan, {x}); }
inline Tensor both(Tensor a, Tensor b) { return map(gk::MapKind::And, {a, b}); }
inline Tensor either(Tensor a, Tensor b) { return map(gk::MapKind::Or, {a, b}); }
inline Tensor negate(Tensor x) { return map(gk::MapKind::Not, {x}); }

/// Whether a position in i64 is none of an axis of this size.
inline Tensor isOutside(Tensor position, const gk::Size &size) {
  return either(position < 0, indexOf(position.builder(), size) <= position);
}

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_CONDITIONS_H
