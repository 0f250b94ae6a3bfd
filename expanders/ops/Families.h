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

OpRows contractionOps();
OpRows convolutionOps();
OpRows gatherOps();
OpRows joinOps();
OpRows lstmOps();
OpRows paddingOps();
OpRows poolingOps();
OpRows positionOps();
OpRows sliceOps();
OpRows sparseOps();

OpRows activationOps();
OpRows arithmeticOps();
OpRows channelOps();
OpRows complexOps();
OpRows copyOps();
OpRows dropoutOps();
OpRows layerNormOps();
OpRows lossOps();
OpRows optimizerOps();
OpRows softmaxOps();
OpRows specialFunctionOps();
OpRows statisticOps();

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPS_FAMILIES_H
