// Cuts a description around the ops that opweld cannot compile.

#ifndef OPWELD_COMPILER_MINDSPORE_CUTS_H
#define OPWELD_COMPILER_MINDSPORE_CUTS_H

#include "compiler/driver/Pipeline.h"
#include "compiler/mindspore/Partition.h"

namespace opweld::mindspore {

/// Makes each op that is unknown, or that its expander declines, a part of its own, and sets its
/// `whyUnsupported`. `description` was parsed with `Unsupported::Keep`, in the pipeline's context.
///
/// Such an op may write to its operands or have other effects, so nothing moves past it. Each run
/// of ops between two of them is fused as a graph of its own:
///
///     a = Exp(x)    b = Neg(a)  |  c = Mystery(a)  |  d = Add(b, c)    y = Tanh(d)
///
/// gives three parts, and the first has both `a` and `b` as outputs. On failure it has emitted one
/// error diagnostic.
mlir::FailureOr<std::vector<Part>> partitionAroundUnsupported(imports::Description &description,
                                                              Pipeline &pipeline);

} // namespace opweld::mindspore

#endif // OPWELD_COMPILER_MINDSPORE_CUTS_H
