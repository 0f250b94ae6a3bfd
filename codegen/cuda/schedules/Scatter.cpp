// Scatter, in one of four forms:
//
//   few indices in a line           a thread looks through them for one vector of the results
//   an exact sum into few results   bins in shared memory
//   short lines of single elements  a block sorts a line by index, and sums its segments
//   otherwise                       a sort and a step for each level of the sums

#include "codegen/cuda/scatter/Scatter.h"
#include "codegen/cuda/schedules/Schedules.h"
#include "ir/SumOrder.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

Destinations destinationsOf(const Body &body, const Schedule &loops) {
  const Node &node = scatterOf(body);
  const SerialAxes &axes = node.as<SerialNode>()->axes;
  AxisList columns = axes.inner;
  while (setOf(columns) & body.nodes[node.operands[1]].axes)
    columns.erase(columns.begin());
  Destinations to(body, loops, axes.ofSource(), axes.along, columns, node.operands[1],
                  body.extentOf(axes.results));
  to.inner = body.extentOf(setOf(axes.inner) & ~setOf(columns));
  return to;
}

void search(Emitter &e, const Destinations &to, const Int &thread) {
  static_assert(kMaxSearchedIndices <= kRowsPerBlock);
  Scatter scatter(e, to);
  Destinations::Place place = to.placeInTensor(e, thread, e.size(to.rows));
  auto visit = [&](const Int &position, ValueRange block) {
    Point point = to.enterPosition(e, place.point, position);
    Lanes row = to.rowAt(e, point);
    return e.branch(
        e.isEqual(toIndex(e, row), place.item),
        [&] { return Values{scatter.add(block.front(), scatter.sourceAt(point))}; },
        [&] { return Values(block); });
  };
  Int length = e.size(to.length);
  scatter.store(place.point, place.item, e.repeat(length, scatter.identity(), visit).front());
}

struct ScatterScheduler final : SteppedScheduler {
  constexpr ScatterScheduler() : SteppedScheduler("scatter", BodyKind::Scatter) {}

  /// The last part of a line may be counted far past the line's end.
  int64_t threadsPerPoint() const override { return 2; }

  llvm::Expected<Schedule> loopsOf(const Body &body) const override {
    llvm::Expected<Schedule> loops = serialLoops(body);
    if (loops)
      if (llvm::Error error = destinationsOf(body, *loops).checkLengths())
        return error;
    return loops;
  }

  Steps stepsOf(const Body &body, const Schedule &loops) const override {
    Destinations to = destinationsOf(body, loops);
    const Node &scatter = scatterOf(body);
    Steps steps;
    steps.addThreads("search", to.areSearched() * to.threadsFor(to.rows),
                     [=](Emitter &e, const Int &thread) { search(e, to, thread); });
    Size hasBins = (1 - to.areSearched()) * fitsBins(to, scatter);
    Size sorts = 1 - to.areSearched() - hasBins;
    addBins(steps, to, scatter, hasBins);
    addFill(steps, to, sorts * isSparse(to));
    addShortLines(steps, to, scatter, sorts * fitsBlock(to, scatter));
    addSegmentSums(steps, to, scatter, sorts * (1 - fitsBlock(to, scatter)));
    return steps;
  }
};

} // namespace

constexpr const GpuScheduler &kScatter = ScatterScheduler();

} // namespace opweld::codegen::cuda
