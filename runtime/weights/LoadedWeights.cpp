#include "runtime/weights/LoadedWeights.h"

#include "runtime/cpu/Preparation.h"
#include "runtime/cuda/CudaExecutor.h"

#include <algorithm>

namespace opweld {
namespace {

launcher::Region regionAt(const void *start, uint64_t bytes) {
  return {static_cast<char *>(const_cast<void *>(start)), static_cast<int64_t>(bytes), false};
}

} // namespace

Result<LoadedWeights> LoadedWeights::load(const ModuleImage &image, const Program &program,
                                          const SharedBytes &weights, int threads) {
  LoadedWeights loaded;
  if (image.weights.parameters.empty() && image.preparedBytes == 0)
    return loaded;
  auto found = std::ranges::find(image.preparations, program.arch, &Program::arch);
  const Program *preparation = found == image.preparations.end() ? nullptr : &*found;
  loaded.onHost = weights;
  Status status = program.target == TargetKind::Cpu ? loaded.loadOnHost(image, preparation, threads)
                                                    : loaded.loadOnGpu(image, program, preparation);
  if (!status)
    return status.error();
  return loaded;
}

Status LoadedWeights::loadOnHost(const ModuleImage &image, const Program *preparation,
                                 int threads) {
  places = layoutInFile(image);
  given = regionAt(onHost.view().data(), places.bytes);
  if (!preparation)
    return Success{};
  if (!preparedOnHost.reserve(static_cast<int64_t>(image.preparedBytes)))
    return Error{"out of memory for " + std::to_string(image.preparedBytes) +
                     " bytes of prepared weights",
                 Error::Kind::OutOfMemory};
  prepared = regionAt(preparedOnHost.data(), image.preparedBytes);
  return prepareOnHost(image, *preparation, onHost, preparedOnHost.data(), threads);
}

Status LoadedWeights::loadOnGpu(const ModuleImage &image, const Program &program,
                                const Program *preparation) {
  Result<cuda::Device> device = cuda::Device::current(program.target);
  if (!device)
    return device.error();
  if (preparation) {
    Result<cuda::DeviceBuffer> buffer = device->allocate(static_cast<int64_t>(image.preparedBytes));
    if (!buffer)
      return buffer.error();
    preparedOnGpu = std::move(*buffer);
    prepared = regionAt(preparedOnGpu.get(), image.preparedBytes);
    Status status = upload(image, *preparation, *device);
    if (status = status ? prepareOnGpu(*preparation, *device) : status; !status)
      return status;
  }
  return upload(image, program, *device);
}

/// Replaces the parameters on the GPU with those that `program` reads.
Status LoadedWeights::upload(const ModuleImage &image, const Program &program,
                             const cuda::Device &device) {
  PackedWeights packed = layoutFor(image, {&program, 1});
  onGpu.reset();
  Result<cuda::DeviceBuffer> buffer = device.allocate(static_cast<int64_t>(packed.bytes));
  if (!buffer)
    return buffer.error();
  onGpu = std::move(*buffer);
  for (auto [from, to, bytes] : packed.copies) {
    if (Status status = device.upload(onGpu.get() + to, onHost.view().data() + from,
                                      static_cast<int64_t>(bytes));
        !status)
      return status;
    onHost.release(from, bytes);
  }
  given = regionAt(onGpu.get(), packed.bytes);
  places = {std::move(packed.offsets), packed.bytes, packed.preparedBytes};
  return Success{};
}

Status LoadedWeights::prepareOnGpu(const Program &preparation, const cuda::Device &device) const {
  Signature none;
  auto executor = cuda::makeCudaExecutor(none, preparation, device);
  if (!executor)
    return Error{"the code that prepares the weights " + executor.error().message,
                 Error::Kind::Unavailable};
  PlanBytes planBytes = writePlan(none, preparation, /*alignsInputs=*/true, places);
  const launcher::Plan &plan = *planBytes;
  Result<Binding> binding = makeBinding(none, plan, {});
  Result<cuda::DeviceBuffer> workspace =
      binding ? device.allocate(binding->workspaceBytes) : binding.error();
  if (!workspace)
    return workspace.error();
  std::vector<launcher::Region> regions(plan.regionCount());
  std::vector<void *> addresses(plan.bufferCount);
  launcher::Frame frame{regions.data(), nullptr, addresses.data()};
  enter(plan, frame);
  regions[plan.preparedRegion()].isWritten = true;
  regions[plan.workspaceRegion()] = regionAt(workspace->get(), binding->workspaceBytes);
  Status queued = (*executor)->run(*binding, frame, {});
  Status ended = device.synchronize();
  return queued ? ended : queued;
}

} // namespace opweld
