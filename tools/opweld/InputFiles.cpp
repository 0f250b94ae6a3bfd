#include "tools/opweld/InputFiles.h"

#include "tools/opweld/Files.h"
#include "tools/opweld/Layouts.h"
#include "tools/opweld/Npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace opweld::cli {
namespace {

struct InputFile {
  std::string name;
  NpyArray array;
};

std::string describeInput(size_t number, const TensorInfo &input) {
  return input.name.empty() ? fmt::format("input {}", number)
                            : fmt::format("input {} ({})", number, escaped(input.name));
}

Error wrongInputCount(std::span<const TensorInfo> inputs, size_t found) {
  std::string text =
      fmt::format("found {} .npy file{}, expected {}", found, found == 1 ? "" : "s", inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    if (inputs[i].role == OPWELD_SIZE)
      text += fmt::format("\n  {}: a number", describeInput(i, inputs[i]));
    else
      text += fmt::format("\n  {}: {} {}", describeInput(i, inputs[i]),
                          opweld_dtype_name(inputs[i].dtype), inputs[i].declaredShape);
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

/// Of a size, as a binding takes it: as many elements as the number says, but no memory.
InputFile sizeInput(const std::string &name, int64_t number) {
  InputFile file{name};
  file.array.type = OPWELD_INT64;
  file.array.shape = {number};
  return file;
}

std::optional<int64_t> numberIn(std::string_view word) {
  int64_t number = 0;
  auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> numberIn(const NpyArray &array) {
  auto read = [&](auto number) {
    std::memcpy(&number, array.elements.data(), sizeof number);
    return std::optional<int64_t>(number);
  };
  if (array.shape != std::vector<int64_t>{1})
    return std::nullopt;
  if (array.type == OPWELD_INT32)
    return read(int32_t{});
  return array.type == OPWELD_INT64 ? read(int64_t{}) : std::nullopt;
}

Result<std::vector<InputFile>> readInputs(const Module &loaded,
                                          std::span<const std::string> paths) {
  std::vector<InputFile> files;
  for (const std::string &path : paths) {
    bool isSize = loaded.inputs()[files.size()].role == OPWELD_SIZE;
    if (std::optional<int64_t> number = numberIn(path); isSize && number) {
      files.push_back(sizeInput("", *number));
      continue;
    }
    Result<std::string> bytes = readFile(path, npyLimit);
    if (!bytes)
      return bytes.error();
    Result<NpyArray> array = parseNpy(std::move(*bytes));
    if (!array)
      return errorIn(displayName(path), array.error());
    matchRank(*array, loaded.inputs()[files.size()].shape.size());
    if (!isSize)
      files.push_back({displayName(path), std::move(*array)});
    else if (std::optional<int64_t> number = numberIn(*array))
      files.push_back(sizeInput(displayName(path), *number));
    else
      return errorIn(displayName(path),
                     {describeInput(files.size(), loaded.inputs()[files.size()]) +
                      " is a size, so it takes a number, or a file of one int32 or int64"});
  }
  return files;
}

/// A file's elements are copied into whatever layout the graph declares, so only types and shapes
/// have to match.
Result<std::vector<int64_t>> symbolsFor(const Module &loaded, std::span<const InputFile> files) {
  std::vector<Layout> layouts;
  std::vector<const char *> labels;
  for (const InputFile &file : files) {
    layouts.push_back(layout(file.array.type, file.array.shape));
    labels.push_back(file.name.c_str());
  }
  return loaded.inferSymbols(layouts, labels.data());
}

Result<HostTensors> placeInputs(const Binding &binding, std::vector<InputFile> files) {
  Result<HostTensors> tensors = allocateTensors(binding);
  if (!tensors)
    return tensors;
  for (size_t i = 0; i < files.size(); ++i) {
    NpyArray array = std::move(files[i].array);
    const TensorInfo &input = binding.inputs()[i];
    if (input.role == OPWELD_SIZE)
      continue;
    copyStrided(array.type, array.shape, array.elements.data(), array.strides, tensors->inputs[i],
                input.strides);
    // Strides may let elements share memory, and then the file's must agree with each other.
    if (std::ranges::equal(input.strides, denseStrides(input.shape)))
      continue;
    if (gather(array.type, input.shape, input.strides, tensors->inputs[i]) !=
        gather(array.type, array.shape, array.strides, array.elements.data()))
      return Error{fmt::format("the strides [{}] of {} put elements in one place that differ in {}",
                               fmt::join(input.strides, ", "), describeInput(i, input),
                               files[i].name)};
  }
  return tensors;
}

} // namespace

Result<BoundTensors> loadInputs(const Module &loaded, const std::string &name,
                                std::span<const std::string> paths) {
  if (paths.size() != loaded.inputs().size())
    return errorIn(name, wrongInputCount(loaded.inputs(), paths.size()));
  Result<std::vector<InputFile>> files = readInputs(loaded, paths);
  if (!files)
    return files.error();
  Result<std::vector<int64_t>> symbols = symbolsFor(loaded, *files);
  if (!symbols)
    return symbols.error();
  Result<Binding> binding = loaded.bindSymbols(*symbols);
  if (!binding)
    return errorIn(name, binding.error());
  Result<HostTensors> tensors = placeInputs(*binding, std::move(*files));
  if (!tensors)
    return errorIn(name, tensors.error());
  return BoundTensors{std::move(*binding), std::move(*tensors)};
}

} // namespace opweld::cli
