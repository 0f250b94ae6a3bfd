// A compiled graph as an object file and a C header. docs/ahead-of-time.md describes them.

#ifndef OPWELD_COMPILER_DRIVER_OBJECT_OBJECT_H
#define OPWELD_COMPILER_DRIVER_OBJECT_OBJECT_H

#include "compiler/driver/Compiler.h"

namespace opweld {

Result<ObjectFile> objectOf(const ModuleImage &image, std::string_view name);

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_OBJECT_OBJECT_H
