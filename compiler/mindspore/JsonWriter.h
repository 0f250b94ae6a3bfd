// Writes descriptions in the fused-graph form, as MindSpore's expander does.

#ifndef OPWELD_COMPILER_MINDSPORE_JSONWRITER_H
#define OPWELD_COMPILER_MINDSPORE_JSONWRITER_H

#include "compiler/import/json/Description.h"

namespace opweld::mindspore {

/// Each op takes one line. Constants without a name get one of their own.
std::string writeJson(const imports::Description &graph);

} // namespace opweld::mindspore

#endif // OPWELD_COMPILER_MINDSPORE_JSONWRITER_H
