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

OpRows attentionOps();
OpRows contractionOps();
OpRows convolutionOps();
OpRows gatherOps();
OpRows joinOps();
OpRows lstmOps();
OpRows maskOps();
OpRows paddingOps();
OpRows poolingOps();
OpRows positionOps();
OpRows resamplingOps();
OpRows scanOps();
OpRows scatterOps();
OpRows sliceOps();
OpRows sortingOps();
OpRows sparseOps();

OpRows activationOps();
OpRows arithmeticOps();
OpRows bitOps();
OpRows channelOps();
OpRows complexFunctionOps();
OpRows complexOps();
OpRows copyOps();
OpRows dropoutOps();
OpRows elementaryFunctionOps();
OpRows gammaFunctionOps();
OpRows groupNormOps();
OpRows layerNormOps();
OpRows lossOps();
OpRows optimizerOps();
OpRows quantizationOps();
OpRows rectifierOps();
OpRows softmaxOps();
OpRows specialFunctionOps();
OpRows statisticOps();

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPS_FAMILIES_H
