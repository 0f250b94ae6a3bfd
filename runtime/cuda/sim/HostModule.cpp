#include "runtime/cuda/sim/HostModule.h"

#include <bit>
#include <cstring>

namespace opweld::cuda::sim {
namespace {

std::optional<LoadedKernel> readKernel(const Program &program, const Function &function) {
  LoadedKernel kernel;
  KernelFacts &facts = kernel.facts;
  if (function.offset < sizeof facts)
    return std::nullopt;
  uint64_t start = function.offset - sizeof facts;
  std::memcpy(&facts, &program.code[start], sizeof facts);
  if (facts.version != KernelFacts::kVersion || facts.sharedArrays > start / sizeof(SharedArray) ||
      facts.argumentBytes > kMaxGpuArguments * sizeof(uint64_t) ||
      !std::has_single_bit(facts.sharedGranule))
    return std::nullopt;
  for (size_t left = facts.sharedArrays; left > 0; --left)
    std::memcpy(&kernel.sharedArrays.emplace_back(),
                &program.code[start - left * sizeof(SharedArray)], sizeof(SharedArray));
  return kernel;
}

} // namespace

Result<HostModule> HostModule::load(const Program &program) {
  Result<LoadedCode> code = LoadedCode::load(program, "cuda-sim");
  if (!code)
    return code.error();
  HostModule host{std::move(*code)};
  for (const Function &function : program.functions) {
    std::optional<LoadedKernel> kernel = readKernel(program, function);
    if (!kernel)
      return Error{"was not compiled for this version of the simulator"};
    kernel->entry = reinterpret_cast<HostKernel>(host.code.data() + function.offset);
    host.kernels[function.name] = std::move(*kernel);
  }
  return host;
}

} // namespace opweld::cuda::sim
