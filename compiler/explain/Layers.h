// Folds a model's kernels into layers, so that what is repeated is shown once.
//
// A kernel's *layer* is its place up to the first number: "encoder.layer.3" for
// "encoder.layer.3.attention". A place without a number is its own layer.

#ifndef OPWELD_COMPILER_EXPLAIN_LAYERS_H
#define OPWELD_COMPILER_EXPLAIN_LAYERS_H

#include "compiler/explain/Report.h"

#include <string_view>

namespace opweld {

/// Layers that differ only in their number, and have equal kernels.
struct EqualLayers {
  /// The layers, and one name for them all, such as "encoder.layer.{0-11}".
  std::vector<std::string> names;
  std::string title;
  /// For each sort of kernel, the positions in `Report::kernels` of those in all the layers.
  std::vector<std::vector<size_t>> kernels;
};

/// In the order of their first kernels.
std::vector<EqualLayers> layersOf(const Report &report);

/// What a place has after its layer.
std::string_view withinLayer(std::string_view place);

} // namespace opweld

#endif // OPWELD_COMPILER_EXPLAIN_LAYERS_H
