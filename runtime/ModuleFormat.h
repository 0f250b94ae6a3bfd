// The bytes of a `.weld` file. docs/internals/module-format.md gives the layout.

#ifndef OPWELD_RUNTIME_MODULEFORMAT_H
#define OPWELD_RUNTIME_MODULEFORMAT_H

#include "runtime/ModuleImage.h"
#include "runtime/Result.h"

#include <string>
#include <string_view>

namespace opweld {

/// Raised only for a change that older readers must not skip over. A new field needs none.
constexpr uint32_t kModuleFormatVersion = 2;

/// Whether `bytes` start as a module does, even if it is cut or damaged later on.
bool looksLikeModule(std::string_view bytes);

/// Whether a file of `fileBytes` that begins with `start` claims to end in weights.
bool hasWeights(std::string_view start, uint64_t fileBytes);

/// All of a file but its weights, which come right after.
std::string serializeModule(const ModuleImage &image);

/// The result has passed `validate`. Its weights are the last of `bytes`, and have not been read.
Result<ModuleImage> parseModule(std::string_view bytes);

/// The CRC-32 of zlib and PNG.
uint32_t moduleChecksum(std::string_view bytes);

} // namespace opweld

#endif // OPWELD_RUNTIME_MODULEFORMAT_H
