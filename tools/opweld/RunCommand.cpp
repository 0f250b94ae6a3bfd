#include "tools/opweld/Commands.h"
#include "tools/opweld/DeviceTensors.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"
#include "tools/opweld/InputFiles.h"
#include "tools/opweld/Npy.h"

#include <deque>
#include <fmt/format.h>

namespace opweld::cli {
namespace {

Status writeResults(const Signature &signature, const Binding &binding, const HostTensors &tensors,
                    const std::string &folder) {
  std::vector<OutputFile> files;
  std::deque<std::string> headers;
  auto add = [&](std::string name, DataType type, const BoundTensor &tensor,
                 std::string_view data) {
    files.push_back({std::move(name), {headers.emplace_back(npyHeader(type, tensor.shape)), data}});
  };
  std::vector<std::string> updated(signature.inputs.size());
  for (size_t i = 0; i < signature.inputs.size(); ++i)
    if (const InputSpec &input = signature.inputs[i]; input.updated) {
      updated[i] = gather(input.type, binding.inputs[i], tensors.inputs[i]);
      add(fmt::format("input_{}.npy", i), input.type, binding.inputs[i], updated[i]);
    }
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    const OutputSpec &output = signature.outputs[i];
    std::string_view data =
        output.kind == OutputSpec::Kind::Alias
            ? updated[output.input]
            : std::string_view(static_cast<char *>(tensors.outputs[i]), binding.outputs[i].bytes);
    add(fmt::format("output_{}.npy", i), output.type, binding.outputs[i], data);
  }
  return writeFilesIn(folder, std::move(files));
}

Status runOnFiles(const Module &loaded, const std::string &name, const Options &options) {
  Result<BoundTensors> bound = loadInputs(loaded, name, std::span(options.operands).subspan(1));
  if (!bound)
    return bound.error();
  auto &[binding, tensors] = *bound;
  Status status =
      loaded.program().target == TargetKind::Cpu
          ? loaded.launch(*binding, {tensors.inputs, tensors.outputs}, {options.threads})
          : launchOnDevice(loaded, *binding, tensors);
  if (!status)
    return errorIn(name, status.error());
  return writeResults(loaded.signature(), *binding, tensors, options.output.value_or("."));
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
