// ONNX and StableHLO. The Python package reads those, each with its format's own library.

#ifndef OPWELD_TOOLS_OPWELD_FRONTDOORS_H
#define OPWELD_TOOLS_OPWELD_FRONTDOORS_H

#include "opweld/opweld.hpp"

#include <optional>
#include <string_view>

namespace opweld::cli {

enum class Format : uint8_t { Onnx, StableHlo };

/// From a file's name and its first byte.
bool isOnnx(const std::string &path, std::string_view start);
bool isStableHlo(std::string_view bytes);

/// MLIR text, or a module without code if the graph has weights.
struct Translation {
  std::string_view bytes;
  /// Keeps `bytes` mapped.
  std::shared_ptr<const void> mapping;
};

/// `bytes` stand in for a file that cannot be read twice, such as a pipe.
Result<Translation> translate(Format format, const std::string &path,
                              std::optional<std::string_view> bytes);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_FRONTDOORS_H
