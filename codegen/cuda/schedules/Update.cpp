// Update: a thread stores one vector of the values. Of equal indices the last counts, so it first
// looks through the later ones, or if they are many, at the next in a stable sort of them.

#include "codegen/cuda/scatter/Destinations.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

Destinations destinationsOf(const Body &body, const Schedule &loops) {
  const Store &store = body.stores.front();
  if (!store.index.guard)
    return {body, loops, store.layout, {}, loops.inner, std::nullopt, 0};
  const Node &guard = body.nodes[*store.index.guard];
  return {body,
          loops,
          store.layout,
          store.ordered,
          loops.inner,
          guard.operands.front(),
          max(guard.as<IndexNode>()->divisor, 0)};
}

void storeVector(Emitter &e, Point &point) {
  const Index &index = e.body.stores.front().index;
  for (const Index::Term &term : index.nodes)
    e.value(point, term.id);
  e.when(index.guard ? e.value(point, *index.guard) : Condition(), [&] { e.storeAt(point, 0); });
}

void storeUnlessRepeated(Emitter &e, const Destinations &to, const Int &thread) {
  Int length = e.size(to.length);
  Destinations::Place place = to.placeInTensor(e, thread, length);
  Point point = to.enterPosition(e, place.point, place.item);
  if (length.is(1))
    return storeVector(e, point);
  Lanes row = to.rowAt(e, point);
  auto compare = [&](const Int &distance, ValueRange isLast) {
    Point later = to.enterPosition(e, place.point, place.item + distance + 1);
    return Values{e.both(isLast.front(), (to.rowAt(e, later) != row).value())};
  };
  Values isLast = e.repeat(length - 1 - place.item, Int(1).get(e.b, e.b.getI1Type()), compare);
  e.when(isLast.front(), [&] { storeVector(e, point); });
}

struct UpdateScheduler final : SteppedScheduler {
  constexpr UpdateScheduler() : SteppedScheduler("update", BodyKind::Update) {}

  llvm::Expected<Schedule> loopsOf(const Body &body) const override {
    llvm::Expected<Schedule> loops = updateLoops(body);
    if (loops)
      if (llvm::Error error = destinationsOf(body, *loops).checkLengths())
        return error;
    return loops;
  }

  Steps stepsOf(const Body &body, const Schedule &loops) const override {
    Destinations to = destinationsOf(body, loops);
    Steps steps;
    steps.addThreads("search", to.areSearched() * to.threadsFor(to.length),
                     [=](Emitter &e, const Int &thread) { storeUnlessRepeated(e, to, thread); });
    Size isSorted = 1 - to.areSearched();
    Sort sort = to.sort(isSorted);
    Size sorted = sort.addTo(steps);
    steps.addThreads("store", isSorted * to.threadsFor(to.length),
                     [=, bytes = sort.entryBytes](Emitter &e, const Int &thread) {
                       Destinations::Place place = to.placeInLine(e, thread, e.size(to.length));
                       SortedLine line(e, to, place.line, sorted, bytes);
                       Entry entry = line[place.item];
                       e.when(line.ends(place.item, entry.key), [&] {
                         Point point = to.enterPosition(e, place.point, toIndex(e, entry.payload));
                         storeVector(e, point);
                       });
                     });
    return steps;
  }
};

} // namespace

constexpr const GpuScheduler &kUpdate = UpdateScheduler();

} // namespace opweld::codegen::cuda
