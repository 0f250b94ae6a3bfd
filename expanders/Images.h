// Transposes the operands and the result of a channels-first convolution, which is computed with
// the channels last. `gk-choose-layouts` then cancels those between layers.

#ifndef OPWELD_EXPANDERS_IMAGES_H
#define OPWELD_EXPANDERS_IMAGES_H

#include "expanders/Tensor.h"

namespace opweld::expanders {

/// [N, C, S...] as [N, S..., C].
Tensor channelsLast(Tensor x);
/// The reverse, marked as an image.
Tensor asImage(Tensor x);
/// Marks the result [N, G, O/G, S...] of `dot` as an image.
Tensor withGroupsAsChannels(Tensor product);

/// `x` [N, C, S...] itself, stored with the channels last unless they are too few to gain by it.
Tensor storedForProduct(Tensor x);
/// `w` itself, stored as [K..., summed channels, result channels]. `summed` is its axis 0 or 1.
Tensor storedAsFilters(Tensor w, int64_t summed);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_IMAGES_H
