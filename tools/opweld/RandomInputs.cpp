#include "tools/opweld/RandomInputs.h"

#include "tools/opweld/Layouts.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace opweld::cli {
namespace {

/// Longer tensors repeat after this many scalars. A prime keeps their rows different.
constexpr int64_t kPeriod = 16381;

/// 0 for a type that is not made of floats.
int fractionBits(opweld_dtype type) {
  switch (type) {
  case OPWELD_FLOAT16:
    return 10;
  case OPWELD_BFLOAT16:
    return 7;
  case OPWELD_FLOAT32:
  case OPWELD_COMPLEX64:
    return 23;
  case OPWELD_FLOAT64:
  case OPWELD_COMPLEX128:
    return 52;
  default:
    return 0;
  }
}

uint64_t randomScalar(opweld_dtype type, bool positive, std::mt19937_64 &random) {
  int fraction = fractionBits(type);
  if (fraction == 0)
    return random() % (type == OPWELD_BOOL ? 2 : 8);
  int64_t signBit = 8 * scalarSize(type) - 1;
  uint64_t bias = (uint64_t{1} << (signBit - fraction - 1)) - 1;
  uint64_t exponent = bias - 1 - random() % 3;
  uint64_t sign = positive ? 0 : random() % 2;
  return sign << signBit | exponent << fraction | random() >> (64 - fraction);
}

void fillTensor(const TensorInfo &input, char *data, std::mt19937_64 &random) {
  int64_t bytes = input.bytes;
  bool positive = input.role == OPWELD_UPDATED || bytes == byteSize(input.dtype);
  int64_t width = scalarSize(input.dtype);
  int64_t block = std::min(bytes, kPeriod * width);
  for (int64_t offset = 0; offset < block; offset += width) {
    uint64_t bits = randomScalar(input.dtype, positive, random);
    std::memcpy(data + offset, &bits, width);
  }
  for (int64_t offset = block; offset < bytes; offset += block)
    std::memcpy(data + offset, data, std::min(block, bytes - offset));
}

} // namespace

Result<BoundTensors> randomInputs(const Module &loaded, std::vector<int64_t> sizes, size_t given) {
  Status status = given < sizes.size() ? loaded.packStrides(sizes) : Success{};
  Result<Binding> binding = status ? loaded.bindSymbols(sizes) : status.error();
  if (!binding)
    return binding.error();
  Result<HostTensors> tensors = allocateTensors(*binding);
  if (!tensors)
    return tensors.error();
  std::mt19937_64 random;
  for (size_t i = 0; i < binding->inputs().size(); ++i)
    fillTensor(binding->inputs()[i], static_cast<char *>(tensors->inputs[i]), random);
  return BoundTensors{std::move(*binding), std::move(*tensors)};
}

} // namespace opweld::cli
