// Keeps the sign and payload of a NaN that arithmetic made, which differ between machines, from
// reaching other bits. Only `bitcast` and the sign operand of `copysign` can read them.
//
// A NaN is *computed* if arithmetic made it, and *given* if it comes from an argument, a constant
// or a bit cast. Moves, `select`, `neg` and `abs` pass on either kind. For y = x·x and an argument
// z:
//
//   bitcast y                 becomes   select(is_nan y, 0x7fc00000, bitcast y)
//   bitcast concat(y, neg z)  becomes   select(concat(is_nan y, false), 0x7fc00000,
//                                              concat(bitcast y, bitcast z ^ 0x80000000))
//
// The second form moves integers, as a machine may change even a given NaN when it negates it or
// widens it to a register.

#ifndef OPWELD_PASSES_SIMPLIFY_CANONICALNANS_H
#define OPWELD_PASSES_SIMPLIFY_CANONICALNANS_H

#include "ir/Ops.h"

namespace opweld {

/// It has to come before the rules and the folder. They turn computed NaNs into given ones, as in
/// x·1 → x, and which of them apply depends on what sizes are fixed. A second run changes no
/// result.
void canonicalizeNans(mlir::Block &block);

} // namespace opweld

#endif // OPWELD_PASSES_SIMPLIFY_CANONICALNANS_H
