#include "runtime/launcher/Regions.h"

namespace opweld::launcher {
namespace {

uintptr_t addressOf(const Region &region) { return reinterpret_cast<uintptr_t>(region.begin); }

/// Shellsort, with gaps that shrink by a factor of about 2.2. The C library's `qsort` allocates.
void sortByAddress(Span<uint32_t> order, const Region *regions) {
  for (size_t gap = order.size; gap > 1;) {
    gap = gap < 11 ? 1 : gap * 5 / 11;
    for (size_t next = gap; next < order.size; ++next) {
      uint32_t moved = order[next];
      size_t to = next;
      for (; to >= gap && addressOf(regions[order[to - gap]]) > addressOf(regions[moved]);
           to -= gap)
        order[to] = order[to - gap];
      order[to] = moved;
    }
  }
}

bool isSortedByAddress(Span<uint32_t> order, const Region *regions) {
  for (size_t i = 1; i < order.size; ++i)
    if (addressOf(regions[order[i - 1]]) > addressOf(regions[order[i]]))
      return false;
  return true;
}

/// Sweeps upwards, with the region that reaches furthest so far. If that one is only read, no
/// written one can still be open: the two would have met already.
Failure findOverlap(Span<uint32_t> order, const Region *regions) {
  uintptr_t reached = 0;
  uint32_t furthest = 0;
  for (uint32_t number : order) {
    const Region &region = regions[number];
    if (region.bytes == 0)
      continue;
    if (addressOf(region) < reached && region.isWritten)
      return {Failure::Overlap, number, furthest};
    if (addressOf(region) < reached && regions[furthest].isWritten)
      return {Failure::Overlap, furthest, number};
    if (uintptr_t end = addressOf(region) + region.bytes; end > reached) {
      reached = end;
      furthest = number;
    }
  }
  return {};
}

Failure::Cause checkAddress(const Region &region, int64_t alignment) {
  if (region.bytes == 0)
    return Failure::None;
  if (!region.begin)
    return Failure::NullPointer;
  return (addressOf(region) & (alignment - 1)) == 0 ? Failure::None : Failure::Misaligned;
}

} // namespace

Failure checkRegions(const Binding &binding, void *const *inputs, void *const *outputs,
                     Span<char> workspace, const Frame &frame) {
  const Plan &plan = *binding.plan;
  Region *regions = frame.regions;
  Span<const Tensor> tensors = plan[plan.tensors];
  for (size_t i = 0, inputCount = plan.inputCount; i < tensors.size; ++i) {
    Tensor::Access access = tensors[i].access;
    regions[i] = {static_cast<char *>(i < inputCount ? inputs[i] : outputs[i - inputCount]),
                  access == Tensor::Access::None ? 0 : binding.tensorBytes[i],
                  access == Tensor::Access::Write};
    if (Failure::Cause cause = checkAddress(regions[i], tensors[i].alignment))
      return {cause, i};
  }
  size_t last = plan.workspaceRegion();
  regions[last] = {workspace.data, static_cast<int64_t>(workspace.size), true};
  if (Failure::Cause cause = checkAddress(regions[last], kBufferAlignment))
    return {cause, last};
  Span<uint32_t> order{frame.order, last + 1};
  if (!isSortedByAddress(order, regions))
    sortByAddress(order, regions);
  return findOverlap(order, regions);
}

void resolveAddresses(const Binding &binding, void *workspace, const void *constants,
                      const Frame &frame) {
  const Plan &plan = *binding.plan;
  Region *regions = frame.regions;
  regions[plan.workspaceRegion()] = {static_cast<char *>(workspace), binding.workspaceBytes, true};
  regions[plan.constantsRegion()] = {static_cast<char *>(const_cast<void *>(constants)),
                                     plan.constantBytes, false};
  void **next = frame.addresses;
  for (auto [region, offset] : binding.buffers)
    *next++ = regions[region].begin + offset;
}

} // namespace opweld::launcher
