// The two ways in which a body is changed: it grows by a node, or loses a part of an axis.

#ifndef OPWELD_IR_KERNEL_BODYEDITS_H
#define OPWELD_IR_KERNEL_BODYEDITS_H

#include "ir/kernel/Body.h"

namespace opweld::gk {

/// Derives the operands of a load or an index, and the axes of all but reductions and serial ops.
NodeId append(Body &body, Node node);

/// The body for `length` points of `axis` from `begin` on, which it then counts from 0.
Body narrowed(Body body, Axis axis, const Size &begin, const Size &length);

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_BODYEDITS_H
