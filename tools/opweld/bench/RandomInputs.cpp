#include "tools/opweld/bench/RandomInputs.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace opweld::cli {
namespace {

/// Longer tensors repeat after this many scalars. A prime keeps their rows different.
constexpr int64_t kPeriod = 16381;

/// 0 for a type that is not made of floats.
int fractionBits(DataType type) {
  switch (type) {
  case DataType::Float16:
    return 10;
  case DataType::BFloat16:
    return 7;
  case DataType::Float32:
  case DataType::Complex64:
    return 23;
  case DataType::Float64:
  case DataType::Complex128:
    return 52;
  default:
    return 0;
  }
}

uint64_t randomScalar(DataType type, bool positive, std::mt19937_64 &random) {
  int fraction = fractionBits(type);
  if (fraction == 0)
    return random() % (type == DataType::Bool ? 2 : 8);
  int64_t signBit = 8 * scalarSize(type) - 1;
  uint64_t bias = (uint64_t{1} << (signBit - fraction - 1)) - 1;
  uint64_t exponent = bias - 1 - random() % 3;
  uint64_t sign = positive ? 0 : random() % 2;
  return sign << signBit | exponent << fraction | random() >> (64 - fraction);
}

void fillTensor(const InputSpec &spec, char *data, int64_t bytes, std::mt19937_64 &random) {
  bool positive = spec.updated || bytes == byteSize(spec.type);
  int64_t width = scalarSize(spec.type);
  int64_t block = std::min(bytes, kPeriod * width);
  for (int64_t offset = 0; offset < block; offset += width) {
    uint64_t bits = randomScalar(spec.type, positive, random);
    std::memcpy(data + offset, &bits, width);
  }
  for (int64_t offset = block; offset < bytes; offset += block)
    std::memcpy(data + offset, data, std::min(block, bytes - offset));
}

} // namespace

void fillRandomly(const Signature &signature, const Binding &binding, const HostTensors &tensors) {
  std::mt19937_64 random;
  for (size_t i = 0; i < signature.inputs.size(); ++i)
    fillTensor(signature.inputs[i], static_cast<char *>(tensors.inputs[i]), binding.inputs[i].bytes,
               random);
}

} // namespace opweld::cli
