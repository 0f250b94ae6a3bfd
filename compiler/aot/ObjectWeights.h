// A CPU object holds its weights ready for use, so it prepares nothing and allocates nothing.

#ifndef OPWELD_COMPILER_AOT_OBJECTWEIGHTS_H
#define OPWELD_COMPILER_AOT_OBJECTWEIGHTS_H

#include "compiler/driver/Compiler.h"
#include "runtime/AlignedBuffer.h"
#include "runtime/PlanWriter.h"
#include "runtime/weights/SharedBytes.h"

namespace opweld {

struct ObjectWeights {
  /// As in a module.
  SharedBytes all;
  /// For a CPU, those that its programs read, and what they would prepare.
  PackedWeights layout;
  AlignedBuffer prepared;
};

/// `image` has been compiled from `source` with `options`, and `weights` are its own.
Result<ObjectWeights> weightsForObject(const ModuleImage &image, const SharedBytes &weights,
                                       const Source &source, const CompileOptions &options);

} // namespace opweld

#endif // OPWELD_COMPILER_AOT_OBJECTWEIGHTS_H
