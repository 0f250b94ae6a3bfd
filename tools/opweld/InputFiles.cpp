#include "tools/opweld/InputFiles.h"

#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"
#include "tools/opweld/Npy.h"

#include <fmt/format.h>

namespace opweld::cli {
namespace {

struct InputFile {
  std::string name;
  NpyArray array;
};

Error wrongInputCount(const Signature &signature, size_t found) {
  std::string text =
      fmt::format("found {} .npy files, expected {}", found, signature.inputs.size());
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    std::vector<std::string> sizes;
    for (const SizeExpr &size : signature.inputs[i].shape)
      sizes.push_back(toString(size));
    text += fmt::format("\n  {}: {} [{}]", describeInput(signature, i),
                        nameOf(signature.inputs[i].type), fmt::join(sizes, ", "));
  }
  return {text};
}

/// [] and [1] are the same shape.
void matchRank(NpyArray &array, size_t rank) {
  bool isSingle = array.shape.empty() || array.shape == std::vector<int64_t>{1};
  if (isSingle && rank <= 1) {
    array.shape.assign(rank, 1);
    array.strides.assign(rank, 1);
  }
}

Result<std::vector<InputFile>> readInputs(const Signature &signature,
                                          std::span<const std::string> paths) {
  std::vector<InputFile> files;
  for (const std::string &path : paths) {
    Result<std::string> bytes = readFile(path);
    if (!bytes)
      return bytes.error();
    Result<NpyArray> array = parseNpy(std::move(*bytes));
    if (!array)
      return errorIn(displayName(path), array.error());
    matchRank(*array, signature.inputs[files.size()].shape.size());
    files.push_back({displayName(path), std::move(*array)});
  }
  return files;
}

/// A file's elements are copied into whatever layout the graph declares, so only types and shapes
/// have to match.
Result<std::vector<int64_t>> symbolsFor(const Signature &signature,
                                        std::span<const InputFile> files) {
  Signature shapesOnly = signature;
  for (InputSpec &input : shapesOnly.inputs)
    input.strides.clear();
  std::vector<InputLayout> layouts;
  for (const InputFile &file : files)
    layouts.push_back({.type = file.array.type, .shape = file.array.shape, .label = file.name});
  Result<std::vector<int64_t>> symbols = inferSymbols(shapesOnly, layouts);
  if (symbols)
    cli::choosePackedStrides(signature, *symbols);
  return symbols;
}

Result<HostTensors> placeInputs(const Module &loaded, const Binding &binding,
                                std::vector<InputFile> files) {
  Result<HostTensors> tensors = allocateTensors(loaded.signature(), binding);
  if (!tensors)
    return tensors;
  for (size_t i = 0; i < files.size(); ++i) {
    NpyArray array = std::move(files[i].array);
    const BoundTensor &input = binding.inputs[i];
    copyStrided(array.type, array.shape, array.elements.data(), array.strides, tensors->inputs[i],
                input.strides);
    // Strides may let elements share memory, and then the file's must agree with each other.
    if (loaded.signature().inputs[i].strides.empty())
      continue;
    if (gather(array.type, input, tensors->inputs[i]) !=
        gather(array.type, {array.shape, array.strides, input.bytes}, array.elements.data()))
      return Error{fmt::format("the strides {} of {} put elements in one place that differ in {}",
                               listToString(input.strides), describeInput(loaded.signature(), i),
                               files[i].name)};
  }
  return tensors;
}

} // namespace

std::string gather(DataType type, const BoundTensor &tensor, const void *data) {
  int64_t bytes = byteSize(type);
  for (int64_t size : tensor.shape)
    bytes *= tensor.bytes == 0 ? 0 : size;
  std::string elements(bytes, '\0');
  copyStrided(type, tensor.shape, data, tensor.strides, elements.data(),
              rowMajorStrides(tensor.shape));
  return elements;
}

Result<BoundTensors> loadInputs(const Module &loaded, const std::string &name,
                                std::span<const std::string> paths) {
  const Signature &signature = loaded.signature();
  if (paths.size() != signature.inputs.size())
    return errorIn(name, wrongInputCount(signature, paths.size()));
  Result<std::vector<InputFile>> files = readInputs(signature, paths);
  if (!files)
    return files.error();
  Result<std::vector<int64_t>> symbols = symbolsFor(signature, *files);
  if (!symbols)
    return symbols.error();
  auto binding = loaded.bindSymbols(*symbols);
  if (!binding)
    return errorIn(name, binding.error());
  Result<HostTensors> tensors = placeInputs(loaded, **binding, std::move(*files));
  if (!tensors)
    return errorIn(name, tensors.error());
  return BoundTensors{*binding, std::move(*tensors)};
}

} // namespace opweld::cli
