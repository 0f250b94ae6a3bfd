#include "codegen/cuda/Backend.h"
#include "codegen/cuda/schedules/Schedules.h"
#include "codegen/cuda/sort/Sort.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct GpuTarget final : Target {
  StringRef name() const override { return "gpu"; }

  void normalise(Block &block) const override { limitSortedLengths(block); }

  ArrayRef<const Scheduler *> schedulers() const override {
    static const auto all = std::to_array<const Scheduler *>(
        {&kMap, &kTranspose, &kRow, &kSplit, &kStrip, &kColumn, &kRowColumn, &kContraction, &kScan,
         &kScatter, &kSegment, &kTopK, &kUpdate});
    return all;
  }

  Size partialBytes(const Body &body, const Schedule &schedule) const override {
    const Scheduler *suited = *llvm::find_if(
        schedulers(), [kind = body.kind()](const Scheduler *one) { return one->accepts == kind; });
    return static_cast<const GpuScheduler *>(suited)->workspaceBytes(body, schedule);
  }

  /// A launch must have room for the kernel's addresses and run-time sizes.
  llvm::Error checkLimits(const Body &body) const override {
    // For the loops, the partial results and the grid.
    constexpr size_t kReserved = 96;
    llvm::SmallVector<Size> sizes;
    auto note = [&](const Size &size) {
      if (!size.isConstant() && !llvm::is_contained(sizes, size))
        sizes.push_back(size);
    };
    forEachAccess(body, body.allAxes(), [&](const Index &index, mlir::Type) {
      note(index.offset);
      for (const Index::Term &term : llvm::concat<const Index::Term>(index.axes, index.nodes))
        note(term.stride);
    });
    size_t indices = llvm::count_if(body.nodes, [](const Node &n) { return n.as<IndexNode>(); });
    size_t words = body.inputs.size() + body.stores.size() + body.reductions().size() +
                   2 * (sizes.size() + (sizes.empty() ? 0 : indices)) + kReserved;
    if (words > kMaxWords)
      return llvm::createStringError("the kernel would have more arguments than a launch takes");
    return llvm::Error::success();
  }
};

} // namespace

constexpr const Target &kTarget = GpuTarget();

} // namespace opweld::codegen::cuda
