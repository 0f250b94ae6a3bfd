// The rows of the op table, a function for each file of this folder.

#ifndef OPWELD_EXPANDERS_OPS_FAMILIES_H
#define OPWELD_EXPANDERS_OPS_FAMILIES_H

#include "expanders/OpCall.h"

namespace opweld::expanders {

using OpRows = std::vector<OpRow>;

OpRows assignmentPrimitives();
OpRows elementwisePrimitives();
OpRows reductionPrimitives();
OpRows viewPrimitives();

OpRows activationOps();
OpRows arithmeticOps();
OpRows channelOps();
OpRows layerNormOps();
OpRows optimizerOps();
OpRows softmaxOps();

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPS_FAMILIES_H
