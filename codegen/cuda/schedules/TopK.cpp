// TopK: a warp takes a row, and goes over it once for each result. For many results, a block sorts
// the row.

#include "codegen/cuda/GlobalMemory.h"
#include "codegen/cuda/Ranking.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

Entry choose(Emitter &e, Condition condition, const Entry &x, const Entry &y) {
  return {e.select(condition, x.key, y.key), e.select(condition, x.position, y.position)};
}

/// The best entry of the row that is worse than `previous`, in all threads of the warp.
Entry nextBest(const Serial &top, const Point &row, const Entry &previous) {
  Emitter &e = top.e;
  auto visit = [&](const Int &step, ValueRange carried) {
    Int position = e.id() % kWarpThreads;
    position = position + step * kWarpThreads;
    Point point = e.enter(row, top.op.axes.along, position, alignUp(top.length, kWarpThreads));
    Entry entry = entryAt(top, point);
    Entry best{carried[0], carried[1]};
    Condition isLeft = isBetter(e.b, previous, entry);
    best = choose(e, e.both(isLeft, isBetter(e.b, entry, best)), entry, best);
    return Values{best.key, best.position};
  };
  Values own = e.repeat(e.size(ceilDiv(top.length, kWarpThreads)),
                        {Int(INT64_MIN).get(e.b), e.get(e.size(top.length))}, visit);
  Entry best{own[0], own[1]};
  for (int64_t bit = 1; bit < kWarpThreads; bit *= 2) {
    Entry other{e.shuffle(best.key, bit), e.shuffle(best.position, bit)};
    best = choose(e, isBetter(e.b, other, best), other, best);
  }
  return best;
}

struct TopKScheduler final : GpuScheduler {
  constexpr TopKScheduler() : GpuScheduler("top_k", BodyKind::TopK) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

  Occupancy occupancy(const Body &, const Schedule &, const Extents &x) const override {
    return Occupancy::ofSerial(x);
  }

  int64_t threadsPerPoint() const override { return kWarpThreads; }

  Size emit(Emitter &e) const override {
    Serial top(e);
    const AxisList &results = top.op.axes.results;
    Size rows = e.extent(e.schedule.outer);
    if (e.extent(results) == top.length && paysToSort(top.length)) {
      emitBitonicSort(top, e.enter(e.origin(), e.schedule.outer, e.block(), rows));
      return rows;
    }
    return e.forEachThread(rows * kWarpThreads, [&](const Int &thread) {
      Point row = e.enter(e.origin(), e.schedule.outer, thread / kWarpThreads, rows);
      Values first{Int(INT64_MAX).get(e.b), e.get(-1)};
      e.repeat(e.size(e.extent(results)), first, [&](const Int &rank, ValueRange previous) {
        Entry best = nextBest(top, row, {previous[0], previous[1]});
        Point point = e.enter(row, results, rank, e.extent(results));
        point.isReal = e.isEqual(thread % kWarpThreads, 0);
        emitStores(e, point, 0, resize(e.b, best.position, top.node.type));
        return Values{best.key, best.position};
      });
    });
  }
};

} // namespace

constexpr const GpuScheduler &kTopK = TopKScheduler();

} // namespace opweld::codegen::cuda
