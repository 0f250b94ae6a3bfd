#include "tools/opweld/Commands.h"
#include "tools/opweld/DeviceTensors.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"
#include "tools/opweld/InputFiles.h"
#include "tools/opweld/Layouts.h"
#include "tools/opweld/Npy.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <fmt/format.h>

namespace opweld::cli {
namespace {

namespace fs = std::filesystem;

std::string nameOfUpdate(size_t number) { return fmt::format("input_{}.npy", number); }

/// The new value of an input may replace the file that it came from, but not that of another input.
Status checkUpdatesSpareInputs(const Module &loaded, std::span<const std::string> paths,
                               const std::string &folder) {
  for (size_t i = 0; i < paths.size(); ++i) {
    if (loaded.inputs()[i].role != OPWELD_UPDATED)
      continue;
    fs::path target = fs::path(folder) / nameOfUpdate(i);
    auto isTarget = [&](const std::string &path) {
      std::error_code error;
      return fs::equivalent(path, target, error);
    };
    if (!isTarget(paths[i]) && std::ranges::any_of(paths, isTarget))
      return errorIn(target.string(), {fmt::format("the new value of input {} would replace the "
                                                   "file of another input; choose another folder",
                                                   i)});
  }
  return Success{};
}

Status writeResults(const Binding &binding, const HostTensors &tensors, const std::string &folder) {
  std::vector<OutputFile> files;
  std::deque<std::string> headers;
  auto add = [&](std::string name, const TensorInfo &tensor, std::string_view data) {
    files.push_back(
        {std::move(name), {headers.emplace_back(npyHeader(tensor.dtype, tensor.shape)), data}});
  };
  std::vector<std::string> updated(binding.inputs().size());
  for (size_t i = 0; i < binding.inputs().size(); ++i)
    if (const TensorInfo &input = binding.inputs()[i]; input.role == OPWELD_UPDATED) {
      updated[i] = gather(input.dtype, input.shape, input.strides, tensors.inputs[i]);
      add(nameOfUpdate(i), input, updated[i]);
    }
  for (size_t i = 0; i < binding.outputs().size(); ++i) {
    const TensorInfo &output = binding.outputs()[i];
    std::string_view data =
        output.role == OPWELD_ALIAS
            ? updated[output.input]
            : std::string_view(static_cast<char *>(tensors.outputs[i]), output.bytes);
    add(fmt::format("output_{}.npy", i), output, data);
  }
  return writeFilesIn(folder, std::move(files));
}

Status runOnFiles(const Module &loaded, const std::string &name, const Options &options) {
  std::span paths = std::span(options.operands).subspan(1);
  std::string folder = options.output.value_or(".");
  Result<BoundTensors> bound = loadInputs(loaded, name, paths);
  if (!bound)
    return bound.error();
  if (Status status = checkUpdatesSpareInputs(loaded, paths, folder); !status)
    return status;
  auto &[binding, tensors] = *bound;
  Status status = loaded.target() == OPWELD_CPU
                      ? binding.launch(tensors.inputs, tensors.outputs, {options.threads})
                      : launchOnDevice(loaded.target(), binding, tensors);
  if (!status)
    return errorIn(name, status.error());
  return writeResults(binding, tensors, folder);
}

} // namespace

Status runCommand(const Options &options) {
  Result<GraphFile> file = readGraphFile(options.operands.front());
  if (!file)
    return file.error();
  Result<Module> loaded = loadModule(*file, compileOptionsFor(*file, options));
  if (!loaded)
    return loaded.error();
  return runOnFiles(*loaded, file->source.name, options);
}

} // namespace opweld::cli
