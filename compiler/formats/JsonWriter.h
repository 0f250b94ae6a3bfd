// Writes descriptions in the fused-graph form, as MindSpore's expander does.

#ifndef OPWELD_COMPILER_FORMATS_JSONWRITER_H
#define OPWELD_COMPILER_FORMATS_JSONWRITER_H

#include "compiler/formats/Description.h"

namespace opweld::formats {

/// Each op takes one line. Constants without a name get one of their own.
std::string writeJson(const Description &graph);

} // namespace opweld::formats

#endif // OPWELD_COMPILER_FORMATS_JSONWRITER_H
