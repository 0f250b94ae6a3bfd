// What MindSpore's fused graphs call the `gk` primitives.

#ifndef OPWELD_COMPILER_MINDSPORE_PRIMITIVENAMES_H
#define OPWELD_COMPILER_MINDSPORE_PRIMITIVENAMES_H

#include "ir/Ops.h"

namespace opweld::mindspore {

/// Empty for a function that the format has to write with others.
llvm::StringRef primitiveOf(gk::MapOp op);
llvm::StringRef primitiveOf(gk::ReduceOp op);

} // namespace opweld::mindspore

#endif // OPWELD_COMPILER_MINDSPORE_PRIMITIVENAMES_H
