// What the handles of "opweld/compiler.h" point at, but for the builder.

#ifndef OPWELD_COMPILER_API_HANDLES_H
#define OPWELD_COMPILER_API_HANDLES_H

#include "compiler/driver/Compiler.h"
#include "opweld/compiler.h"

struct opweld_buffer {
  std::string bytes;
};

struct opweld_graph {
  opweld::Source source;
  std::vector<opweld::Source> ops;
  /// Points into `source`.
  opweld_source view{};
};

#endif // OPWELD_COMPILER_API_HANDLES_H
