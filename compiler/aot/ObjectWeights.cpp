#include "compiler/aot/ObjectWeights.h"

#include "runtime/cpu/Features.h"
#include "runtime/cpu/Preparation.h"

#include <algorithm>
#include <cstring>

namespace opweld {
namespace {

/// Code reaches its data by offsets of 32 bits, and the program around it needs room too.
constexpr uint64_t kMaxWeightBytes = uint64_t{15} << 27;

/// A graph is planned alike for every CPU, and all give the same bits, so any will do.
Result<Program> preparationForHost(const ModuleImage &image, const Source &source,
                                   CompileOptions options) {
  for (const Program &preparation : image.preparations)
    if (std::ranges::all_of(preparation.features, hostHasCpuFeature))
      return preparation;
  options.archs.clear();
  Result<ModuleImage> native = compile(source, options);
  if (!native)
    return native.error();
  return std::move(native->preparations.front());
}

} // namespace

Result<ObjectWeights> weightsForObject(const ModuleImage &image, const SharedBytes &weights,
                                       const Source &source, const CompileOptions &options) {
  ObjectWeights made{weights, layoutFor(image, image.programs)};
  bool isCpu = options.target == TargetKind::Cpu;
  uint64_t bytes = isCpu ? made.layout.bytes + image.preparedBytes : image.weights.bytes;
  if (bytes > kMaxWeightBytes)
    return Error{source.name + ": found " + std::to_string(bytes) +
                     " bytes of weights, but an object file holds at most " +
                     std::to_string(kMaxWeightBytes) + "; a .weld file has no such limit",
                 Error::Kind::Unsupported};
  if (!isCpu || image.preparations.empty())
    return made;
  Result<Program> preparation = preparationForHost(image, source, options);
  if (!preparation)
    return preparation.error();
  if (!made.prepared.reserve(static_cast<int64_t>(image.preparedBytes)))
    return Error{source.name + ": out of memory", Error::Kind::OutOfMemory};
  // The gaps between the values go into the file too.
  std::memset(made.prepared.data(), 0, image.preparedBytes);
  if (Status status = prepareOnHost(image, *preparation, weights, made.prepared.data(), 1); !status)
    return Error{source.name + ": " + status.error().message, status.error().kind};
  return made;
}

} // namespace opweld
