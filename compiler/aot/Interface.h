// What an object file and its header agree on.

#ifndef OPWELD_COMPILER_AOT_INTERFACE_H
#define OPWELD_COMPILER_AOT_INTERFACE_H

#include "runtime/ModuleImage.h"

#include <string_view>

namespace opweld::object {

/// The fields of `NAME_options`, which take eight bytes each.
enum OptionWord : uint8_t {
  OptionWorkspace,
  OptionWorkspaceBytes,
  OptionParallelFor,
  OptionPool,
  OptionThreads,
  OptionWords,
  /// On a GPU it is the third and last field.
  OptionStream = OptionParallelFor,
};

/// An input, or an output with memory of its own.
struct Parameter {
  /// Its name in C.
  std::string identifier;
  /// Such as "input 2 (gamma)", on one line.
  std::string description;
  const TensorSpec *tensor = nullptr;
  /// Empty means row-major.
  std::span<const SizeExpr> strides;
  bool isWritten = false;
  /// Its position among all inputs followed by all outputs.
  size_t address = 0;
};

struct Interface {
  /// `name` may be any text.
  Interface(const ModuleImage &image, std::string_view name);

  bool isGpu() const { return image.programs.front().target != TargetKind::Cpu; }
  /// Such as "x86-64-v4 or x86-64-v3".
  std::string architectures() const;

  const ModuleImage &image;
  /// Starts every exported name.
  std::string prefix;
  std::vector<Parameter> parameters;
};

/// The text of the C header.
std::string headerOf(const Interface &interface);

} // namespace opweld::object

#endif // OPWELD_COMPILER_AOT_INTERFACE_H
