#include "runtime/Module.h"

#include "runtime/Validate.h"
#include "runtime/cpu/CpuExecutor.h"
#include "runtime/cuda/CudaExecutor.h"

namespace opweld {
namespace {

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

Result<Module> Module::load(ModuleImage image) { return open(std::move(image), /*withCode=*/true); }

Result<Module> Module::inspect(ModuleImage image) {
  return open(std::move(image), /*withCode=*/false);
}

Result<Module> Module::open(ModuleImage image, bool withCode) {
  if (Status status = validate(image); !status)
    return status.error();
  Module loaded;
  loaded.contents = std::make_unique<const ModuleImage>(std::move(image));
  if (!withCode)
    loaded.chosen = &loaded.contents->programs.front();
  else if (Status status = loaded.chooseProgram(); !status)
    return status.error();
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
  if (onlyBinding && fits(signature(), *onlyBinding, inputs))
    return onlyBinding;
  Result<std::vector<int64_t>> symbols = inferSymbols(signature(), inputs);
  if (!symbols)
    return symbols.error();
  return bindSymbols(*symbols);
}

Result<std::shared_ptr<const Binding>> Module::bindSymbols(std::span<const int64_t> symbols) const {
  if (onlyBinding && symbols.empty())
    return onlyBinding;
  Result<Binding> binding = makeBinding(signature(), *chosen, symbols);
  if (!binding)
    return binding.error();
  return std::make_shared<const Binding>(std::move(*binding));
}

Status Module::launch(const Binding &binding, const Arguments &arguments,
                      const LaunchOptions &options) const {
  if (binding.program != chosen)
    return Error{"the binding belongs to another module"};
  if (!executor)
    return Error{"the module was only inspected; load it to launch it"};
  if (Status status = checkArguments(signature(), binding, arguments, chosen->target); !status)
    return status;
  return executor->run(binding, arguments, options);
}

} // namespace opweld
