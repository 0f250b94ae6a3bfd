// Any bytes are refused, or give a module that can be loaded, bound and written again. None is
// launched, since its code is as arbitrary as the rest.

#include "opweld/runtime.h"
#include "runtime/ModuleFormat.h"
#include "test/fuzz/Finding.h"

#include <algorithm>
#include <cstring>

using namespace opweld;

namespace {

/// Mends the header's length and checksum, which would stop nearly every change.
std::string sealed(std::string bytes) {
  constexpr size_t kChecksumAt = 8, kVersionAt = 12, kLengthAt = 16, kBodyAt = 24;
  if (bytes.size() < kBodyAt)
    return bytes;
  uint64_t length = bytes.size() - kBodyAt;
  if (hasWeights(bytes, bytes.size()) && parseModule(bytes))
    return bytes;
  std::memcpy(&bytes[kLengthAt], &length, sizeof length);
  uint32_t checksum = moduleChecksum(std::string_view(bytes).substr(kVersionAt));
  std::memcpy(&bytes[kChecksumAt], &checksum, sizeof checksum);
  return bytes;
}

bool succeeds(opweld_status status) {
  test::require(status != OPWELD_INTERNAL, opweld_last_error());
  return status == OPWELD_OK;
}

void bindEachWay(const opweld_module *module, int64_t size) {
  std::vector<int64_t> symbols(opweld_module_symbol_count(module), size);
  succeeds(opweld_pack_strides(module, symbols.data(), symbols.size()));
  opweld_binding *first = nullptr;
  if (!succeeds(opweld_bind_symbols(module, symbols.data(), symbols.size(), &first)))
    return;
  std::vector<opweld_layout> layouts;
  while (const opweld_tensor_info *input = opweld_binding_input(first, layouts.size()))
    layouts.push_back({input->dtype, input->rank, input->shape, input->strides});
  test::require(opweld_binding_fits(first, layouts.data(), layouts.size()) != 0,
                "a binding does not fit its own inputs");
  test::require(opweld_binding_work(first) >= 0, "a binding has negative work");
  opweld_binding *second = nullptr;
  succeeds(opweld_bind(module, layouts.data(), layouts.size(), &second));
  succeeds(opweld_infer_symbols(module, layouts.data(), layouts.size(), nullptr, symbols.data()));
  opweld_binding_free(second);
  opweld_binding_free(first);
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string given(data, data + size);
  std::string bytes = sealed(given);
  test::require(bytes == given || !parseModule(given), "a damaged module is accepted");
  Result<ModuleImage> image = parseModule(bytes);
  if (!image)
    return 0;
  std::string written = serializeModule(*image);
  std::string weights = bytes.substr(bytes.size() - image->weights.bytes);
  Result<ModuleImage> again = parseModule(written + weights);
  test::require(again && serializeModule(*again) == written,
                "the module changes when it is written and read");

  // A GPU's code would go to the driver, if there is one.
  bool isForCpu = std::ranges::all_of(
      image->programs, [](const Program &program) { return program.target == TargetKind::Cpu; });
  opweld_module *module = nullptr;
  if (succeeds((isForCpu ? opweld_module_load : opweld_module_inspect)(bytes.data(), bytes.size(),
                                                                       nullptr, &module)))
    for (int64_t symbol : {int64_t{0}, int64_t{6}, int64_t{1} << 31, INT64_MAX})
      bindEachWay(module, symbol);
  opweld_module_free(module);
  return 0;
}
