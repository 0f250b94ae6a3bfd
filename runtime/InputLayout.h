// Matches the types, shapes and strides of a caller's tensors with a signature.

#ifndef OPWELD_RUNTIME_INPUTLAYOUT_H
#define OPWELD_RUNTIME_INPUTLAYOUT_H

#include "runtime/Binding.h"

#include <string_view>

namespace opweld {

struct InputLayout {
  DataType type = DataType::Float32;
  std::span<const int64_t> shape;
  /// In elements. Empty means row-major. The stride of an axis that is never stepped along, in a
  /// size of 1 or an empty tensor, may be anything.
  std::span<const int64_t> strides;
  /// If given, starts the errors about this input: a file's name, say.
  std::string_view label;
};

/// The values that `inputs` give the symbols. An error says what was found and what was expected.
Result<std::vector<int64_t>> inferSymbols(const Signature &signature,
                                          std::span<const InputLayout> inputs);

/// Gives values to the symbols that are strides and not sizes, such that each input is packed
/// without overlap. `symbols` must hold the sizes.
void choosePackedStrides(const Signature &signature, std::span<int64_t> symbols);

/// For inputs that will be copied into place, so that only their types and shapes count.
Result<std::vector<int64_t>> inferPackedSymbols(const Signature &signature,
                                                std::vector<InputLayout> inputs);

/// Whether `bound` serves for `input`. It allocates nothing, so it suits every call.
bool fits(const InputSpec &spec, const BoundTensor &bound, const InputLayout &input);

} // namespace opweld

#endif // OPWELD_RUNTIME_INPUTLAYOUT_H
