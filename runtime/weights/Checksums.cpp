#include "runtime/weights/Checksums.h"

#include "runtime/Escapes.h"
#include "runtime/cpu/Features.h"
#include "runtime/cpu/ThreadPool.h"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace opweld {
namespace {

/// A thread maps and checks so many blocks at a time.
constexpr size_t kBlocksInPiece = 4;
/// More would not be faster, and each holds a piece in memory.
constexpr size_t kMaxThreads = 8;

#ifdef __x86_64__
constexpr std::string_view kCrcFeature = "sse4.2";
void addWord(uint64_t &crc, uint64_t word) { asm("crc32q %1, %0" : "+r"(crc) : "r"(word)); }
#else
constexpr std::string_view kCrcFeature = "crc";
void addWord(uint64_t &crc, uint64_t word) {
  asm(".arch_extension crc; crc32cx %w0, %w0, %1" : "+r"(crc) : "r"(word));
}
#endif

uint32_t addWords(uint32_t start, std::string_view &bytes) {
  const char *next = bytes.data();
  uint64_t crc = start;
  for (size_t words = bytes.size() / sizeof crc; words > 0; --words, next += sizeof crc) {
    uint64_t word = 0;
    std::memcpy(&word, next, sizeof word);
    addWord(crc, word);
  }
  bytes.remove_prefix(next - bytes.data());
  return crc;
}

Error damageIn(const WeightTable &table, uint64_t block) {
  uint64_t begin = block * kWeightBlockBytes;
  auto near = std::ranges::find_if(table.parameters, [&](const ParameterSpec &parameter) {
    return parameter.offset + parameter.bytes > begin;
  });
  return {"the module is damaged: the checksum of its weights does not match" +
          (near == table.parameters.end() ? "" : ", at or after " + withEscapes(near->name))};
}

} // namespace

uint32_t weightChecksum(std::string_view bytes, uint32_t earlier) {
  uint32_t crc = ~earlier;
  if (hostHasCpuFeature(kCrcFeature))
    crc = addWords(crc, bytes);
  for (char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit)
      crc = (crc >> 1) ^ ((crc & 1) * 0x82f63b78);
  }
  return ~crc;
}

void extend(WeightTable &table, std::string_view bytes) {
  while (!bytes.empty()) {
    uint64_t used = table.bytes % kWeightBlockBytes;
    if (used == 0)
      table.checksums.push_back(0);
    std::string_view part = bytes.substr(0, kWeightBlockBytes - used);
    table.checksums.back() = weightChecksum(part, table.checksums.back());
    table.bytes += part.size();
    bytes.remove_prefix(part.size());
  }
}

Status verifyWeights(const WeightTable &table, const SharedBytes &weights, int threads) {
  if (weights.view().size() != table.bytes)
    return Error{"the module lacks its weights"};
  size_t blocks = table.checksums.size();
  std::vector<char> isIntact(blocks);
  std::atomic<size_t> next = 0;
  auto work = [&] {
    for (size_t first = 0; (first = next.fetch_add(kBlocksInPiece)) < blocks;) {
      for (size_t k = first; k < std::min(blocks, first + kBlocksInPiece); ++k)
        isIntact[k] =
            table.checksums[k] ==
            weightChecksum(weights.view().substr(k * kWeightBlockBytes, kWeightBlockBytes));
      weights.release(first * kWeightBlockBytes, kBlocksInPiece * kWeightBlockBytes);
    }
  };
  runOnEachThread(std::min<size_t>({blocks / kBlocksInPiece, kMaxThreads, size_t(threads)}),
                  [&](int) { work(); });
  weights.release();
  if (auto damaged = std::ranges::find(isIntact, 0); damaged != isIntact.end())
    return damageIn(table, damaged - isIntact.begin());
  return Success{};
}

} // namespace opweld
