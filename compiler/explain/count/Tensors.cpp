#include "compiler/explain/count/Tensors.h"

#include "compiler/driver/Formatting.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace opweld::count {
namespace {

/// As a device's allocations have.
constexpr uint64_t kAlignment = 256;

uint64_t hostRoom() { return sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE); }

/// SplitMix64, which is several times as quick as the standard library's generators.
uint64_t nextRandom(uint64_t &state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// Each element is stored as 8 bytes, for which the gap after the tensor has room.
void fillRandomly(const Workload::Argument &argument, std::span<std::byte> bytes, uint64_t seed) {
  for (size_t offset = 0; offset < bytes.size(); offset += argument.width) {
    uint64_t bits = nextRandom(seed) & argument.mask;
    bits = argument.base | (bits < argument.limit ? bits : bits % argument.limit);
    std::memcpy(&bytes[offset], &bits, sizeof bits);
  }
}

} // namespace

void Tensors::Unmap::operator()(std::byte *start) const { munmap(start, bytes); }

Result<Tensors> Tensors::reserve(const Workload &workload, ReadInput readInput) {
  Tensors tensors;
  tensors.workload = &workload;
  tensors.readInput = std::move(readInput);
  uint64_t end = 0;
  auto add = [&](uint64_t bytes, bool isWritable, bool isFilled) {
    tensors.regions.push_back({{end, bytes, isWritable}, isFilled});
    end = llvm::SaturatingAdd(end, llvm::alignTo(bytes, kAlignment) + kAlignment);
  };
  for (const Workload::Argument &argument : workload.arguments)
    add(argument.bytes, argument.isUpdated, /*isFilled=*/false);
  for (int64_t bytes : workload.outputBytes)
    add(bytes, /*isWritable=*/true, /*isFilled=*/true);
  add(workload.workspaceBytes, /*isWritable=*/true, /*isFilled=*/true);
  add(workload.program.constants.size(), /*isWritable=*/false, /*isFilled=*/true);
  void *start = mmap(nullptr, end, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    return Error{"the host has no addresses for tensors this large"};
  // A sample touches a little in many places.
  madvise(start, end, MADV_NOHUGEPAGE);
  tensors.memory = {static_cast<std::byte *>(start), {end}};
  for (Region &region : tensors.regions)
    region.extent.begin += cuda::addressOf(start);
  std::ranges::copy(std::as_bytes(std::span(workload.program.constants)),
                    cuda::pointerTo(tensors.regions.back().extent.begin));
  return tensors;
}

cuda::Extent Tensors::extentOf(const BufferRef &buffer) const {
  int64_t position = evaluate(buffer.position, workload->symbols).value_or(0);
  if (buffer.kind == BufferRef::Kind::Input)
    return regions[position].extent;
  if (buffer.kind == BufferRef::Kind::Output)
    return regions[workload->arguments.size() + position].extent;
  cuda::Extent whole = regions.end()[buffer.kind == BufferRef::Kind::Workspace ? -2 : -1].extent;
  return {whole.begin + position, whole.bytes - position, whole.isWritable};
}

size_t Tensors::numberOf(uint64_t address) const {
  auto start = [](const Region &region) { return region.extent.begin; };
  return std::ranges::upper_bound(regions, address, {}, start) - regions.begin() - 1;
}

Status Tensors::fill(uint64_t address) {
  size_t number = numberOf(address);
  if (std::exchange(regions[number].isFilled, true))
    return Success();
  const Workload::Argument &argument = workload->arguments[number];
  std::span bytes(cuda::pointerTo(regions[number].extent.begin), argument.bytes);
  if (bytes.size() > hostRoom())
    return Error{"the host has no room for an input of " + bytesText(argument.bytes)};
  if (number < workload->inputs && readInput)
    return readInput(number, bytes);
  if (argument.offset)
    std::memcpy(bytes.data(), &workload->weights.view()[*argument.offset], bytes.size());
  else
    fillRandomly(argument, bytes, number);
  return Success();
}

bool Tensors::fitsHost() const { return memory.get_deleter().bytes <= hostRoom(); }

} // namespace opweld::count
