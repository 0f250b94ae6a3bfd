// The launcher's binding with memory of its own, and its failures in words.

#ifndef OPWELD_RUNTIME_BINDING_H
#define OPWELD_RUNTIME_BINDING_H

#include "runtime/ModuleImage.h"
#include "runtime/Result.h"
#include "runtime/launcher/Bind.h"

#include <memory>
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

struct Binding : launcher::Binding {
  std::vector<int64_t> symbols;
  std::vector<BoundTensor> inputs;
  std::vector<BoundTensor> outputs;
  std::unique_ptr<std::byte[]> memory;
};

/// Fails if an equality is broken, a size is negative or too large, or an updated input would
/// overlap itself. The plan has to outlive the binding.
Result<Binding> makeBinding(const Signature &signature, const launcher::Plan &plan,
                            std::span<const int64_t> symbols);

std::string describeFailure(const Signature &signature, const Binding &binding,
                            launcher::Failure failure);

/// Such as "input 2 (gamma)" or "the workspace". An input's region has the input's number.
std::string describeRegion(const Signature &signature, size_t region);

/// Such as "found 2 inputs, expected 3".
Error wrongCount(const char *what, size_t found, size_t expected);

/// Unspecified if the element count overflows.
std::vector<int64_t> rowMajorStrides(std::span<const int64_t> shape);

/// Such as "[8, 128]" and "[s0, 768]".
std::string listToString(std::span<const int64_t> numbers);
std::string listToString(std::span<const SizeExpr> exprs);

} // namespace opweld

#endif // OPWELD_RUNTIME_BINDING_H
