// What an object file and its header agree on.

#ifndef OPWELD_COMPILER_AOT_INTERFACE_H
#define OPWELD_COMPILER_AOT_INTERFACE_H

#include "runtime/ModuleImage.h"
#include "runtime/launcher/Bind.h"

#include <array>
#include <string_view>

namespace opweld::object {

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
  /// Every failure that the object can report, as `launcher::Object::messages` holds them but for
  /// the final empty strings. Any of the object's plans will do.
  std::array<std::string, launcher::Failure::CauseCount> messages(const launcher::Plan &plan) const;

  const ModuleImage &image;
  /// Starts every exported name.
  std::string prefix;
  std::vector<Parameter> parameters;
};

/// The text of the C header.
std::string headerOf(const Interface &interface);

} // namespace opweld::object

#endif // OPWELD_COMPILER_AOT_INTERFACE_H
