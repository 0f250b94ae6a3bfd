#include "tools/opweld/HostTensors.h"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <sys/sysinfo.h>

namespace opweld::cli {
namespace {

constexpr int64_t kPageBytes = 4096;
/// More than any machine has, and small enough that sums of it cannot overflow.
constexpr int64_t kHugeBytes = int64_t{1} << 60;

int64_t machineBytes() {
  struct sysinfo facts{};
  if (sysinfo(&facts) != 0)
    return kHugeBytes;
  return static_cast<int64_t>((facts.totalram + facts.totalswap) * facts.mem_unit);
}

/// Places tensors as `malloc` places large blocks: on page boundaries, and a page apart, so that
/// sizes that are powers of two do not compete for the same cache sets.
class Arena {
public:
  int64_t place(int64_t bytes) {
    bool isLarge = bytes >= kPageBytes;
    int64_t alignment = isLarge ? kPageBytes : OPWELD_WORKSPACE_ALIGNMENT;
    int64_t offset = (end + alignment - 1) / alignment * alignment;
    end = std::min(offset + std::min(bytes, kHugeBytes) + (isLarge ? kPageBytes : 0), kHugeBytes);
    return offset;
  }
  int64_t size() const { return end; }

private:
  int64_t end = 0;
};

} // namespace

Result<Device::Buffer> allocateZeroed(int64_t bytes) {
  if (bytes > machineBytes())
    return Error{fmt::format("out of memory for {} bytes", bytes), OPWELD_OUT_OF_MEMORY};
  Result<Device> host = Device::open(OPWELD_CPU);
  Result<Device::Buffer> buffer = host ? host->allocate(bytes) : host.error();
  if (buffer)
    std::memset(buffer->get(), 0, bytes);
  return buffer;
}

Result<HostTensors> allocateTensors(const Binding &binding) {
  Arena arena;
  std::vector<int64_t> offsets;
  for (const auto *list : {&binding.inputs(), &binding.outputs()})
    for (const TensorInfo &tensor : *list)
      offsets.push_back(arena.place(tensor.role == OPWELD_ALIAS ? 0 : tensor.bytes));
  Result<Device::Buffer> memory = allocateZeroed(arena.size());
  if (!memory)
    return memory.error();
  HostTensors tensors{std::move(*memory)};
  for (int64_t offset : offsets) {
    void *address = static_cast<std::byte *>(tensors.memory.get()) + offset;
    if (tensors.inputs.size() < binding.inputs().size())
      tensors.inputs.push_back(address);
    else
      tensors.outputs.push_back(
          binding.outputs()[tensors.outputs.size()].role == OPWELD_ALIAS ? nullptr : address);
  }
  return tensors;
}

} // namespace opweld::cli
