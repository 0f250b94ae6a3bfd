#include "compiler/api/Modules.h"

#include "compiler/import/Weights.h"
#include "runtime/ModuleFormat.h"
#include "runtime/api/Boundary.h"
#include "runtime/cpu/Features.h"
#include "runtime/weights/Checksums.h"

#include <algorithm>

namespace opweld::api {

Result<SharedBytes> intactWeights(const Source &source) {
  if (!source.weights)
    return SharedBytes();
  Result<SharedBytes> bytes = source.weights->bytes();
  Status status = bytes ? Status(Success{}) : bytes.error();
  if (status && !source.weights->borrowed.empty())
    status = verifyWeights(source.weights->table, *bytes, /*threads=*/1);
  if (!status)
    return Error{source.name + ": " + status.error().message, status.error().kind};
  return bytes;
}

Result<std::string> wholeModule(const ModuleImage &image, const Source &source) {
  Result<SharedBytes> weights = intactWeights(source);
  if (!weights)
    return weights.error();
  std::string bytes = serializeModule(image);
  bytes += weights->view();
  return bytes;
}

Result<SharedBytes> moduleWithoutCode(const Source &source, std::span<const Source> ops) {
  ModuleImage image{.source = source.text, .weights = source.weights->table};
  for (const Source &file : ops)
    image.ops.push_back(file.text);
  return source.weights->spool.map(serializeModule(image));
}

bool isForAnotherFamily(const ModuleImage &image) {
  return std::ranges::all_of(image.programs, [](const Program &program) {
    return program.target == TargetKind::Cpu &&
           std::ranges::none_of(program.features, hostHasCpuFeature);
  });
}

Status loadModule(std::string_view head, const Weights *weights, opweld_module **module) {
  Spool spool = weights ? weights->spool : Spool();
  if (weights && !weights->borrowed.empty())
    if (Status status = spool.append(weights->borrowed); !status)
      return status;
  opweld_status status =
      spool.size() == 0
          ? opweld_module_load(head.data(), head.size(), nullptr, module)
          : opweld_module_load_descriptor(head.data(), head.size(), spool.descriptor(),
                                          spool.size(), nullptr, module);
  return status == OPWELD_OK ? Status(Success{}) : lastError(status);
}

} // namespace opweld::api
