// A module's bytes to and from a file. The errors do not name the file.

#ifndef OPWELD_RUNTIME_API_MODULEFILE_H
#define OPWELD_RUNTIME_API_MODULEFILE_H

#include "runtime/weights/SharedBytes.h"

#include <string_view>

namespace opweld::api {

/// Maps a file with weights. Stops early in one that is no module, which may be endless.
Result<SharedBytes> readModuleFile(const char *path);

/// A copy of a caller's module. A large one lies in a file of its own.
Result<SharedBytes> copyModule(std::string_view bytes);

/// Replaces the file in one step. A symbolic link stays one, an older file's permissions are kept,
/// and a device or pipe is written directly.
Status writeModuleFile(const char *path, const SharedBytes &bytes);

} // namespace opweld::api

#endif // OPWELD_RUNTIME_API_MODULEFILE_H
