// Lets Graphviz lay out and draw a picture.

#ifndef OPWELD_COMPILER_API_GRAPHVIZ_H
#define OPWELD_COMPILER_API_GRAPHVIZ_H

#include "compiler/api/Interruption.h"
#include "runtime/Result.h"

namespace opweld::api {

/// Runs `dot` from the `PATH` on Graphviz text. An interruption ends that process.
Result<std::string> renderSvg(const std::string &dot, Interruption::Callback interrupted);

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_GRAPHVIZ_H
