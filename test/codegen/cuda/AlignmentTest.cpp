// Files always load at aligned addresses, so only a caller of the runtime reaches these paths.

#include "compiler/driver/Compiler.h"
#include "runtime/Module.h"
#include "runtime/cuda/Device.h"
#include "test/Catch.h"
#include "test/runtime/Images.h"

#include <fmt/format.h>

#include <random>

using namespace opweld;
using opweld::test::take;

namespace {

/// Runs a graph of one input and one output, which lie so many floats past an aligned address.
std::vector<float> runShifted(const Module &module, int inputShift, int outputShift) {
  cuda::Device device = take(cuda::Device::current(TargetKind::CudaSim));
  std::shared_ptr<const Binding> binding = take(module.bindSymbols({}));
  int64_t inputBytes = binding->inputs[0].bytes;
  int64_t outputBytes = binding->outputs[0].bytes;
  std::vector<float> values(inputBytes / sizeof(float));
  std::mt19937 random(1);
  for (float &value : values)
    value = std::normal_distribution<float>()(random);

  cuda::DeviceBuffer x = take(device.allocate(inputBytes + kBufferAlignment));
  cuda::DeviceBuffer y = take(device.allocate(outputBytes + kBufferAlignment));
  cuda::DeviceBuffer workspace = take(device.allocate(binding->workspaceBytes));
  std::array<void *, 1> inputs{x.get() + inputShift * sizeof(float)};
  std::array<void *, 1> outputs{y.get() + outputShift * sizeof(float)};
  take(device.upload(inputs[0], values.data(), inputBytes));
  take(module.launch(*binding,
                     {inputs, outputs, {workspace.get(), size_t(binding->workspaceBytes)}}));
  values.assign(outputBytes / sizeof(float), 0);
  take(device.download(values.data(), outputs[0], outputBytes));
  return values;
}

std::string reduction(const char *from, const char *to, int axis) {
  return fmt::format("func.func @main(%x: tensor<{0}xf32>) -> tensor<{1}xf32> {{\n"
                     "%y = gk.reduce sum %x over [{2}] : tensor<{0}xf32> to tensor<{1}xf32>\n"
                     "return %y : tensor<{1}xf32> }}",
                     from, to, axis);
}

constexpr const char *kTranspose = R"(
func.func @main(%x: tensor<100x72xf32>) -> tensor<72x100xf32> {
  %y = gk.transpose %x [1, 0] : tensor<100x72xf32> to tensor<72x100xf32>
  return %y : tensor<72x100xf32>
})";

constexpr const char *kMap = R"(
func.func @main(%x: tensor<1027xf32>) -> tensor<1027xf32> {
  %y = gk.map neg %x : tensor<1027xf32>
  return %y : tensor<1027xf32>
})";

} // namespace

TEST_CASE("tensors that are aligned only to their elements give the same bits") {
  std::string graph = GENERATE(as<std::string>(), kMap, kTranspose, reduction("9x520", "9x1", 1),
                               reduction("1x200000", "1x1", 1), reduction("40x64", "1x64", 0),
                               reduction("20000x8", "1x8", 0));
  INFO(graph);
  Module module = take(Module::load(take(compile({"graph", graph}, {TargetKind::CudaSim}))));
  std::vector<float> aligned = runShifted(module, 0, 0);
  for (auto [input, output] : {std::pair(1, 0), {0, 3}, {2, 2}})
    CHECK(runShifted(module, input, output) == aligned);
}
