#include "runtime/Module.h"

#include "runtime/PerThread.h"
#include "runtime/Validate.h"
#include "runtime/cpu/CpuCount.h"
#include "runtime/cpu/CpuExecutor.h"
#include "runtime/cuda/CudaExecutor.h"
#include "runtime/weights/Checksums.h"

#include <numeric>

namespace opweld {
namespace {

/// What a thread keeps from one launch to the next, so as not to allocate.
class FrameMemory {
public:
  launcher::Frame frameFor(const launcher::Plan &plan) {
    if (regions.size() != plan.regionCount()) {
      order.resize(plan.regionCount());
      std::iota(order.begin(), order.end(), 0);
      regions.resize(plan.regionCount());
    }
    if (addresses.size() < plan.bufferCount)
      addresses.resize(plan.bufferCount);
    return {regions.data(), order.data(), addresses.data()};
  }

private:
  std::vector<launcher::Region> regions;
  std::vector<uint32_t> order;
  std::vector<void *> addresses;
};

/// The error completes the sentence "Its code for ARCH ...".
Result<std::unique_ptr<Executor>> makeExecutor(const Signature &signature, const Program &program) {
  if (program.target == TargetKind::Cpu)
    return makeCpuExecutor(signature, program);
  Result<cuda::Device> device = cuda::Device::current(program.target);
  if (!device)
    return Error{"needs a GPU, but " + device.error().message};
  return cuda::makeCudaExecutor(signature, program, *device);
}

} // namespace

Result<Module> Module::open(ModuleImage image, const SharedBytes &weights, int threads,
                            bool withCode) {
  if (Status status = validate(image); !status)
    return status.error();
  if (image.programs.empty())
    return Error{"the module holds a graph and its weights, but no code; compile it first"};
  if (threads == 0)
    threads = image.weights.bytes == 0 ? 1 : availableCpus();
  if (Status status = verifyWeights(image.weights, weights, threads); !status)
    return status.error();
  Module loaded;
  loaded.contents = std::make_unique<const ModuleImage>(std::move(image));
  if (!withCode)
    loaded.chosen = &loaded.contents->programs.front();
  else if (Status status = loaded.chooseProgram(); !status)
    return status.error();
  if (withCode) {
    auto ready = LoadedWeights::load(loaded.image(), *loaded.chosen, weights, threads);
    if (!ready)
      return ready.error();
    loaded.weights = std::move(*ready);
  }
  // The CPU takes inputs at any address, as weights that are mapped from a file may lie there.
  loaded.plan = writePlan(loaded.signature(), *loaded.chosen,
                          /*alignsInputs=*/loaded.chosen->target != TargetKind::Cpu,
                          withCode ? loaded.weights.layout() : layoutInFile(loaded.image()));
  if (loaded.signature().symbolCount == 0) {
    auto binding = loaded.bindSymbols({});
    if (!binding)
      return binding.error();
    loaded.onlyBinding = *binding;
  }
  return loaded;
}

Status Module::chooseProgram() {
  std::string reasons;
  for (const Program &candidate : contents->programs) {
    auto made = makeExecutor(signature(), candidate);
    if (made) {
      chosen = &candidate;
      executor = std::move(*made);
      return Success{};
    }
    reasons += reasons.empty() ? "its code for " : "; its code for ";
    reasons += candidate.arch + " " + made.error().message;
  }
  return Error{"this machine cannot run the module: " + reasons, Error::Kind::Unavailable};
}

Result<std::shared_ptr<const Binding>> Module::bind(std::span<const InputLayout> inputs) const {
  bool isServed = onlyBinding && inputs.size() == onlyBinding->inputs.size();
  for (size_t i = 0; isServed && i < inputs.size(); ++i)
    isServed = fits(signature().inputs[i], onlyBinding->inputs[i], inputs[i]);
  if (isServed)
    return onlyBinding;
  Result<std::vector<int64_t>> symbols = inferSymbols(signature(), inputs);
  if (!symbols)
    return symbols.error();
  return bindSymbols(*symbols);
}

Result<std::shared_ptr<const Binding>> Module::bindSymbols(std::span<const int64_t> symbols) const {
  if (onlyBinding && symbols.empty())
    return onlyBinding;
  Result<Binding> binding = makeBinding(signature(), *plan, symbols);
  if (!binding)
    return binding.error();
  return std::make_shared<const Binding>(std::move(*binding));
}

Status Module::launch(const Binding &binding, const Arguments &arguments,
                      const LaunchOptions &options) const {
  if (binding.plan != &*plan)
    return Error{"the binding belongs to another module"};
  if (!executor)
    return Error{"the module was only inspected, or compiled for another machine; to launch it, "
                 "load it on one that runs " +
                 chosen->arch};
  auto [inputs, outputs, given] = arguments;
  if (inputs.size() != binding.inputs.size())
    return wrongCount("inputs", inputs.size(), binding.inputs.size());
  if (outputs.size() != binding.outputs.size())
    return wrongCount("outputs", outputs.size(), binding.outputs.size());
  size_t used = given.data() ? binding.workspaceBytes : 0;
  if (given.size() < used)
    return wrongCount("bytes of workspace", given.size(), used);
  Borrowed<FrameMemory> memory;
  launcher::Frame frame = memory->frameFor(*plan);
  if (launcher::Failure failure =
          checkRegions(binding, inputs.data(), outputs.data(),
                       {reinterpret_cast<char *>(given.data()), used}, frame))
    return Error{describeFailure(signature(), binding, failure)};
  weights.enter(*plan, frame);
  return executor->run(binding, frame, options);
}

} // namespace opweld
