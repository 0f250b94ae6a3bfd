// Writes descriptions in the fused-graph form, as MindSpore's expander does.

#ifndef OPWELD_COMPILER_MINDSPORE_JSONWRITER_H
#define OPWELD_COMPILER_MINDSPORE_JSONWRITER_H

#include "compiler/import/json/Description.h"

namespace opweld::imports {

/// Each op takes one line. Constants without a name get one of their own.
std::string writeJson(const Description &graph);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_MINDSPORE_JSONWRITER_H
