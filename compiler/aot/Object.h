// A compiled graph as an object file and a C header. See docs/reference/object-files.md.

#ifndef OPWELD_COMPILER_AOT_OBJECT_H
#define OPWELD_COMPILER_AOT_OBJECT_H

#include "compiler/aot/ObjectWeights.h"

namespace opweld {

/// A relocatable ELF file, and the text of the C header that declares its functions.
struct ObjectFile {
  std::string object;
  std::string header;
};

/// The exported names start with `name`, after it has been made an identifier.
Result<ObjectFile> objectOf(const ModuleImage &image, std::string_view name,
                            const ObjectWeights &weights = {});

} // namespace opweld

#endif // OPWELD_COMPILER_AOT_OBJECT_H
