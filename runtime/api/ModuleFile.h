// A module's bytes to and from a file. The errors do not name the file.

#ifndef OPWELD_RUNTIME_API_MODULEFILE_H
#define OPWELD_RUNTIME_API_MODULEFILE_H

#include "runtime/Result.h"

#include <string_view>

namespace opweld::api {

/// Stops early in a file that is no module, which may be endless.
Result<std::string> readModuleFile(const char *path);

/// Replaces the file in one step. A symbolic link stays one, an older file's permissions are kept,
/// and a device or pipe is written directly.
Status writeModuleFile(const char *path, std::string_view bytes);

} // namespace opweld::api

#endif // OPWELD_RUNTIME_API_MODULEFILE_H
