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
    int64_t alignment = isLarge ? kPageBytes : kBufferAlignment;
    int64_t offset = (end + alignment - 1) / alignment * alignment;
    end = std::min(offset + std::min(bytes, kHugeBytes) + (isLarge ? kPageBytes : 0), kHugeBytes);
    return offset;
  }
  int64_t size() const { return end; }

private:
  int64_t end = 0;
};

/// The stride that steps over all the axes of `input` whose strides are settled.
int64_t strideBeyond(const InputSpec &input, std::span<const int64_t> symbols,
                     const std::vector<bool> &settled) {
  auto isOpen = [&](SizeExpr::Step step) {
    return step.op == SizeExpr::Op::Symbol && !settled[step.operand];
  };
  // Wrapping is harmless here: binding refuses a tensor whose size overflows.
  uint64_t spanned = 1;
  for (size_t axis = 0; axis < input.strides.size(); ++axis) {
    if (std::ranges::any_of(input.strides[axis].steps, isOpen))
      continue;
    uint64_t size = std::max<int64_t>(evaluate(input.shape[axis], symbols).value_or(1), 1);
    spanned += (size - 1) * evaluate(input.strides[axis], symbols).value_or(0);
  }
  return static_cast<int64_t>(spanned);
}

} // namespace

Result<AlignedBuffer> allocateZeroed(int64_t bytes) {
  AlignedBuffer buffer;
  if (bytes > machineBytes() || !buffer.reserve(bytes))
    return Error{fmt::format("out of memory for {} bytes", bytes)};
  std::memset(buffer.data(), 0, bytes);
  return buffer;
}

Result<HostTensors> allocateTensors(const Signature &signature, const Binding &binding) {
  Arena arena;
  std::vector<int64_t> offsets;
  offsets.reserve(binding.inputs.size() + binding.outputs.size());
  for (const BoundTensor &input : binding.inputs)
    offsets.push_back(arena.place(input.bytes));
  auto isAlias = [&](size_t i) { return signature.outputs[i].kind == OutputSpec::Kind::Alias; };
  for (size_t i = 0; i < binding.outputs.size(); ++i)
    offsets.push_back(arena.place(isAlias(i) ? 0 : binding.outputs[i].bytes));
  Result<AlignedBuffer> memory = allocateZeroed(arena.size());
  if (!memory)
    return memory.error();
  HostTensors tensors{std::move(*memory)};
  for (size_t i = 0; i < offsets.size(); ++i) {
    void *address = tensors.memory.data() + offsets[i];
    if (i < binding.inputs.size())
      tensors.inputs.push_back(address);
    else
      tensors.outputs.push_back(isAlias(tensors.outputs.size()) ? nullptr : address);
  }
  return tensors;
}

void choosePackedStrides(const Signature &signature, std::span<int64_t> symbols) {
  std::vector<bool> settled(symbols.size());
  for (const InputSpec &input : signature.inputs)
    for (const SizeExpr &size : input.shape)
      if (std::optional<int64_t> symbol = asSymbol(size))
        settled[*symbol] = true;
  for (const InputSpec &input : signature.inputs)
    for (size_t axis = input.strides.size(); axis-- > 0;) {
      std::optional<int64_t> symbol = asSymbol(input.strides[axis]);
      if (!symbol || settled[*symbol])
        continue;
      // Inputs may share a stride, which then has to suit the largest of them.
      int64_t stride = 1;
      for (const InputSpec &user : signature.inputs)
        if (std::ranges::count(user.strides, input.strides[axis]) != 0)
          stride = std::max(stride, strideBeyond(user, symbols, settled));
      symbols[*symbol] = stride;
      settled[*symbol] = true;
    }
}

void copyStrided(DataType type, std::span<const int64_t> shape, const void *from,
                 std::span<const int64_t> fromStrides, void *to,
                 std::span<const int64_t> toStrides) {
  if (std::ranges::count(shape, 0) != 0)
    return;
  // The trailing axes that are dense in both layouts go in one piece.
  size_t rank = shape.size();
  int64_t run = 1;
  for (; rank > 0 && fromStrides[rank - 1] == run && toStrides[rank - 1] == run; --rank)
    run *= shape[rank - 1];
  int64_t width = byteSize(type);
  std::vector<int64_t> index(rank);
  for (bool more = true; more;) {
    int64_t source = 0;
    int64_t target = 0;
    for (size_t axis = 0; axis < rank; ++axis) {
      source += index[axis] * fromStrides[axis];
      target += index[axis] * toStrides[axis];
    }
    std::memcpy(static_cast<char *>(to) + target * width,
                static_cast<const char *>(from) + source * width, run * width);
    size_t axis = rank;
    while (axis > 0 && ++index[axis - 1] == shape[axis - 1])
      index[--axis] = 0;
    more = axis > 0;
  }
}

} // namespace opweld::cli
