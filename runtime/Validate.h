// The structural rules of a module image.

#ifndef OPWELD_RUNTIME_VALIDATE_H
#define OPWELD_RUNTIME_VALIDATE_H

#include "runtime/ModuleImage.h"
#include "runtime/Result.h"

namespace opweld {

/// Checks every index, enumerator and expression, so that the rest of the runtime need not. What
/// depends on the symbols' values is checked when they are bound. The machine code is trusted.
Status validate(const ModuleImage &image);

} // namespace opweld

#endif // OPWELD_RUNTIME_VALIDATE_H
