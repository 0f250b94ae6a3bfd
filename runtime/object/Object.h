// The entry points of an object file. The compiler adds the records that describe one graph, and
// the three exported functions, each of which only gathers its arguments and calls an entry point.

#ifndef OPWELD_RUNTIME_OBJECT_OBJECT_H
#define OPWELD_RUNTIME_OBJECT_OBJECT_H

#include "runtime/launcher/Bind.h"
#include "runtime/launcher/Cpu.h"

namespace opweld::launcher {

struct ObjectProgram {
  const Plan *plan;
  const char *arch;
  FeatureSet features;
  // Both are null for a GPU.
  const uint8_t *code;
  const uint8_t *constants;
};

struct Object {
  /// The best comes first.
  Span<const ObjectProgram> programs;
  /// For a GPU, the bytes of a `.weld` file.
  Span<const uint8_t> module;
  /// For a CPU, the parameters that its programs read, and what has been prepared from the others.
  const char *weights, *prepared;
  /// For each cause, a string for each subject and then an empty one, end to end. The last text
  /// also serves all later subjects.
  const char *messages[Failure::CauseCount];
};

/// `pointers` are the arguments after the run-time sizes, with null for each output that has none.
/// Those of `run` are the tensors and the options; those of `inferShapes` the options and shapes.
using Entry = const char *(const Object &object, const int64_t *symbols, void *const *pointers);
extern "C" Entry runOnCpu, inferShapesOnCpu, archOnCpu, runOnGpu, inferShapesOnGpu, archOnGpu;

} // namespace opweld::launcher

#endif // OPWELD_RUNTIME_OBJECT_OBJECT_H
