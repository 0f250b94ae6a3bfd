// The workspace is a row of slots. A buffer takes a free slot for the launches that it lives in.
// Slots need only compare sizes, not addresses, so run-time sizes share memory too.

#include "ir/Updates.h"
#include "ir/kernel/Kernel.h"
#include "passes/Passes.h"
#include "passes/memory/Dependences.h"

#include <map>

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
#define GEN_PASS_DEF_PLANWORKSPACEPASS
#include "passes/Passes.h.inc"

namespace {

constexpr int64_t kSlotAlignment = 64;
/// How many free slots a buffer tries, which keeps planning near-linear.
constexpr unsigned kSlotsTried = 8;

class Slots {
public:
  /// Buffers must come in the order of their first launch.
  unsigned take(const Size &bytes, int64_t firstLaunch, int64_t lastLaunch);
  /// The offset of each slot, and then the size of them all.
  Shape offsets() const;

private:
  std::optional<unsigned> reuse(const Size &bytes);

  std::vector<Size> sizes;
  /// By estimated size, and by last launch.
  std::multimap<int64_t, unsigned> free, busy;
};

/// The smallest free slot that is large enough, or else the largest one, grown.
std::optional<unsigned> Slots::reuse(const Size &bytes) {
  auto claim = [&](auto entry) {
    unsigned slot = entry->second;
    free.erase(entry);
    return slot;
  };
  auto larger = free.lower_bound(bytes.estimate());
  auto smaller = larger;
  for (unsigned tried = 0; tried < kSlotsTried && larger != free.end(); ++tried, ++larger)
    if ((sizes[larger->second] - bytes).isNonNegative())
      return claim(larger);
  for (unsigned tried = 0; tried < kSlotsTried && smaller != free.begin(); ++tried)
    if (Size &size = sizes[(--smaller)->second]; (bytes - size).isNonNegative()) {
      size = bytes;
      return claim(smaller);
    }
  return std::nullopt;
}

unsigned Slots::take(const Size &bytes, int64_t firstLaunch, int64_t lastLaunch) {
  for (; !busy.empty() && busy.begin()->first < firstLaunch; busy.erase(busy.begin()))
    free.emplace(sizes[busy.begin()->second].estimate(), busy.begin()->second);
  unsigned slot = reuse(bytes).value_or(sizes.size());
  if (slot == sizes.size())
    sizes.push_back(bytes);
  busy.emplace(lastLaunch, slot);
  return slot;
}

Shape Slots::offsets() const {
  Shape offsets{0};
  for (const Size &size : sizes)
    offsets.push_back(offsets.back() + alignUp(size, kSlotAlignment));
  return offsets;
}

struct PlanWorkspacePass : impl::PlanWorkspacePassBase<PlanWorkspacePass> {
  void runOnOperation() override {
    auto &kernels = getAnalysis<Kernels>();
    if (failed(kernels.update()) || failed(takeSlots(kernels)))
      return signalPassFailure();
    markAnalysesPreserved<Kernels>();
    Shape offsets = slots.offsets();
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      SmallVector<Attribute> buffers;
      for (OpResult result : kernel.getResults()) {
        auto slot = resultSlots.find(result);
        buffers.push_back(
            slot == resultSlots.end()
                ? bufferOf(result)
                : BufferAttr::get(&getContext(), BufferKind::Workspace, offsets[slot->second]));
      }
      kernel.setBuffersAttr(ArrayAttr::get(&getContext(), buffers));
      if (auto slot = partialSlots.find(kernel); slot != partialSlots.end())
        kernel.setPartialsAttr(SizeAttr::get(&getContext(), offsets[slot->second]));
    }
    getOperation()->setAttr(kWorkspaceAttr, SizeAttr::get(&getContext(), offsets.back()));
  }

  LogicalResult takeSlots(const Kernels &kernels) {
    slots = {};
    resultSlots.clear();
    partialSlots.clear();
    int64_t launch = 0;
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      if (!kernel.getBuffers() || !kernel.getLaunch() || kernel.getLaunchAttr().getInt() < launch)
        return kernel.emitOpError("must have its results placed, and its launch assigned");
      launch = kernel.getLaunchAttr().getInt();
    }
    // The versions of a tensor share the slot of the first.
    Dependences dependences(getOperation());
    DenseMap<Value, int64_t> lastUses;
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      for (Value result : kernel.getResults()) {
        int64_t &last = lastUses[firstVersion(result)];
        last = std::max(last, kernels[kernel].lastLaunch());
        for (KernelOp reader : dependences.readersOf(result))
          last = std::max(last, kernels[reader].lastLaunch());
      }
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      launch = kernel.getLaunchAttr().getInt();
      for (OpResult result : kernel.getResults()) {
        if (bufferOf(result).getKind() != BufferKind::Workspace)
          continue;
        Value earlier = earlierVersion(result);
        unsigned slot = earlier ? resultSlots.lookup(earlier)
                                : slots.take(byteCount(result), launch, lastUses[result]);
        resultSlots[result] = slot;
      }
      // On a GPU, a kernel may also have several steps within its one launch.
      if (Size bytes = kernels.partialBytes(kernels[kernel]);
          bytes != 0 || kernels[kernel].hasCombiningStep())
        partialSlots[kernel] = slots.take(bytes, launch, kernels[kernel].lastLaunch());
    }
    return success();
  }

  Slots slots;
  DenseMap<Value, unsigned> resultSlots;
  DenseMap<Operation *, unsigned> partialSlots;
};

} // namespace
} // namespace opweld
