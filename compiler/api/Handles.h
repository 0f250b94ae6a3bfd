// What the handles of "opweld/compiler.h" point at, but for the builder.

#ifndef OPWELD_COMPILER_API_HANDLES_H
#define OPWELD_COMPILER_API_HANDLES_H

#include "compiler/driver/Compiler.h"
#include "opweld/compiler.h"
#include "runtime/weights/SharedBytes.h"

struct opweld_buffer {
  std::string bytes;
};

struct opweld_graph {
  opweld::Source source;
  std::vector<opweld::Source> ops;
  /// With parameters, the text and the weights as a module without code.
  opweld::SharedBytes module;
  /// These point into `source` or `module`.
  opweld_source text{}, whole{};
};

#endif // OPWELD_COMPILER_API_HANDLES_H
