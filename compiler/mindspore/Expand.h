// Answers as MindSpore's expander does.

#ifndef OPWELD_COMPILER_MINDSPORE_EXPAND_H
#define OPWELD_COMPILER_MINDSPORE_EXPAND_H

#include "compiler/driver/Compiler.h"

namespace opweld::mindspore {

/// A single op as a fused graph of primitives, in the form of MindSpore's expander.
Result<std::string> expand(const Source &source, const CompileOptions &options = {});

} // namespace opweld::mindspore

#endif // OPWELD_COMPILER_MINDSPORE_EXPAND_H
