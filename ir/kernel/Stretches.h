// Cuts an axis into *stretches*, in each of which a body needs no condition on that axis.
//
// A roll of x[n] by 1 selects between x[n − 1] and x[a − 1], under guards that test a. A mirrored
// margin gathers x at |a − 1|. Each such *decision* compares a linear function of a with a bound,
// so it goes one way up to some point and the other way from there on. Between two of those points
// the selects and guards vanish, and the gather is a plain load:
//
//   a in [0, 1)   load x[n − 1]
//   a in [1, n)   load x[a − 1]

#ifndef OPWELD_IR_KERNEL_STRETCHES_H
#define OPWELD_IR_KERNEL_STRETCHES_H

#include "ir/kernel/Body.h"

namespace opweld::gk {

struct Stretch {
  /// Both lie within the axis, unless `end` is not above `begin`.
  Size begin, end;
  /// It gives the original's results from `begin` up to `end`, whatever the run-time sizes are.
  Body body;
};

/// The value of `size` for the run-time sizes that stretches are found for. Those differ from each
/// other, so that a cut at one does not fall on the end of an axis of another.
int64_t sampled(const Size &size);

/// For a body without reductions and serial ops. For the sampled sizes they follow each other and
/// cover the axis; for others, some may be empty or leave gaps. There are none if no decision
/// depends on the axis alone, or if there would be too many.
std::vector<Stretch> stretchesAlong(const Body &body, Axis axis);

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_STRETCHES_H
