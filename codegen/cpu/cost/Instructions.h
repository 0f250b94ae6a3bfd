// Estimates of how many instructions a kernel runs, for schedulers to build on.

#ifndef OPWELD_CODEGEN_CPU_COST_INSTRUCTIONS_H
#define OPWELD_CODEGEN_CPU_COST_INSTRUCTIONS_H

#include "codegen/cpu/cost/RowGroups.h"

namespace opweld::codegen::cpu {

constexpr double kTransposedVector = 10;

/// For `width` lanes of a node that is no load and no reduction.
double arithmeticCost(const gk::Body &body, const gk::Node &node, int64_t width);

/// For the three loops as they stand. What follows a reduction is computed outside the middle loop,
/// and with `hoistsColumns` so is all else that does not vary over it.
double loopInstructions(const gk::Body &body, const gk::Schedule &schedule, bool hoistsColumns);

/// The same where the middle loop is unrolled inside the inner one, and its stores are interleaved.
double unrolledInstructions(const gk::Body &body, const gk::Schedule &schedule);

double groupInstructions(const gk::Body &body, const gk::Schedule &schedule,
                         const RowGroups &groups);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_COST_INSTRUCTIONS_H
