// Answers as MindSpore's splitter does: one fused graph for each part.

#ifndef OPWELD_COMPILER_MINDSPORE_SPLIT_H
#define OPWELD_COMPILER_MINDSPORE_SPLIT_H

#include "compiler/driver/Compiler.h"

namespace opweld::mindspore {

/// The kernels of a JSON description as fused graphs, in the form of MindSpore's splitter. An op
/// that is not supported is a part of its own.
Result<std::string> split(const Source &source, const CompileOptions &options);

} // namespace opweld::mindspore

#endif // OPWELD_COMPILER_MINDSPORE_SPLIT_H
