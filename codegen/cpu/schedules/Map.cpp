// Map: a task is a piece of one run of the inner loop.

#include "codegen/cpu/Stages.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/emit/OverlappingVectors.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Whether it loads one tensor at several distances along the same axes.
bool isStencil(const Body &body) {
  llvm::SmallDenseMap<unsigned, const Index *> firsts;
  return llvm::any_of(body.nodes, [&](const Node &node) {
    const auto *load = node.as<LoadNode>();
    if (!load || node.axes != body.allAxes())
      return false;
    const Index &first = *firsts.try_emplace(load->input, &load->index).first->second;
    return first.axes == load->index.axes && first.offset != load->index.offset;
  });
}

struct MapScheduler final : CpuScheduler {
  constexpr MapScheduler() : CpuScheduler("map", BodyKind::Elementwise) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return withBestInnerLoop(body, Schedule{.outer = body.stores.front().layout});
  }

  std::optional<RowGroups> groups(const Body &body, const Schedule &schedule) const override {
    return RowGroups::upTo(kLongestGroupedRow, body, schedule);
  }

  /// A long run that skips elements fetches their cache lines again when it is their turn.
  Workload workload(const Body &body, const Schedule &schedule, double) const override {
    double rereads = 0;
    forEachAccess(body, setOf(schedule.inner), [&](const Index &index, Type element) {
      auto bytes = static_cast<double>(byteWidth(element));
      Digit run = digitsOf(body, index, schedule.inner).front();
      double step = bytes * estimate(run.stride);
      double fetched = std::min<double>(step, kCacheLine);
      bool fillsGaps = llvm::any_of(index.axes, [](const auto &term) { return term.stride == 1; });
      if (step > bytes && fillsGaps && fetched * estimate(run.extent) > kPrivateCacheBytes)
        rereads += (1 - bytes / step) * fetched * estimate(body.extentOf(body.allAxes()));
    });
    return {.rereads = rereads};
  }

  Size emit(Emitter &e) const override {
    llvm::SmallVector<unsigned> stores = e.body.storesOver(e.body.allAxes());
    llvm::SmallVector<NodeId> roots = e.body.valuesOf(stores);
    return forPieces(e, [&](const Int &piece) {
      if (e.schedule.inner.empty())
        return e.store(stores);
      e.hoist(roots);
      Range range = rangeOfPiece(e, piece);
      // In a run of one vector every guard is a constant.
      if (isStencil(e.body) && e.extent(e.schedule.inner).known().value_or(INT64_MAX) > kLanes)
        return storeByOverlappingVectors(e, range);
      forVectors(e, range, stores, [&] {
        prefetchAhead(e, kPrefetchDistanceBytes);
        e.store(stores);
      });
    });
  }

  void emitStage(Emitter &e, const RowBlock &block) const override {
    llvm::SmallVector<unsigned> stores = e.body.storesOver(e.body.allAxes());
    AxisList along(ArrayRef(e.body.stores.front().layout).drop_front(block.axes.size()));
    Runs runs = Runs::of(e.body, e.body.valuesOf(stores), stores, along);
    e.allowUnalignedVectors();
    forRange(e.b, block.rows, 1, [&](const Int &row) {
      Emitter::Scope scope(e);
      e.enter(block.axes, row);
      forRunVectors(e, Span::whole(e, along), runs, [&](const Int &) { e.store(stores); });
    });
  }
};

} // namespace

constexpr const CpuScheduler &kMap = MapScheduler();

} // namespace opweld::codegen::cpu
