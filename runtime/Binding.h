// A module with its symbols given values: every size and launch parameter as a plain number.

#ifndef OPWELD_RUNTIME_BINDING_H
#define OPWELD_RUNTIME_BINDING_H

#include "runtime/ModuleImage.h"
#include "runtime/Result.h"

#include <span>
#include <string>
#include <vector>

namespace opweld {

struct BoundTensor {
  std::vector<int64_t> shape;
  /// In elements, one for each axis.
  std::vector<int64_t> strides;
  /// From the first element to the end of the last.
  int64_t bytes = 0;
};

struct BoundBuffer {
  BufferRef::Kind kind = BufferRef::Kind::Input;
  int64_t position = 0;
  bool isWritable = false;
};

struct BoundCall {
  uint32_t function = 0;
  /// Where its entries start in `Binding::buffers` and `Binding::parameters`.
  size_t firstBuffer = 0;
  size_t firstParameter = 0;
  /// Both are positive; a call without tasks is left out.
  int64_t tasks = 0;
  int64_t work = 0;
  /// The work of the launch's earlier calls.
  int64_t workBefore = 0;
  size_t bufferCount = 0;
  size_t parameterCount = 0;
  int64_t scratchBytes = 0;
};

struct BoundLaunch {
  std::vector<BoundCall> calls;
  /// Sums over the calls.
  int64_t tasks = 0;
  int64_t work = 0;
};

struct Binding {
  const Program *program = nullptr;
  std::vector<int64_t> symbols;
  std::vector<BoundTensor> inputs;
  std::vector<BoundTensor> outputs;
  int64_t workspaceBytes = 0;
  /// The most that any call needs.
  int64_t scratchBytes = 0;
  std::vector<BoundLaunch> launches;
  std::vector<BoundBuffer> buffers;
  std::vector<int64_t> parameters;
};

/// Fails if an equality is broken, a size is negative or too large, or an updated input would
/// overlap itself.
Result<Binding> makeBinding(const Signature &signature, const Program &program,
                            std::span<const int64_t> symbols);

/// Unspecified if the element count overflows.
std::vector<int64_t> rowMajorStrides(std::span<const int64_t> shape);

/// Such as "[8, 128]".
std::string listToString(std::span<const int64_t> numbers);

/// Such as "input 2 (gamma)".
std::string describeInput(const Signature &signature, size_t number);
std::string describeOutput(const Signature &signature, size_t number);

} // namespace opweld

#endif // OPWELD_RUNTIME_BINDING_H
