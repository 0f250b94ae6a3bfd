// Partition: a map or an update whose loops are cut where its conditions change (see
// `ir/kernel/Stretches.h`), so that a roll, a pad or a concat costs what plain slices do.
//
// A task is a piece of one run of the inner loop, as in a map. It finds the *region* of the outer
// loop that it lies in, and goes through that region's *parts* of the run, each with code of its
// own. For a periodic stencil in two dimensions:
//
//   rows 1 to n − 2    column 0 as a scalar, columns 1 to n − 2 as plain vectors, the last a scalar
//   the other rows     the same three parts, which still test the row

#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/cost/Instructions.h"
#include "codegen/cpu/emit/OverlappingVectors.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "codegen/cpu/vectors/LanePattern.h"
#include "ir/kernel/BodyEdits.h"
#include "ir/kernel/Stretches.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// These bound the code of one kernel.
constexpr size_t kMaxRegions = 32;
constexpr size_t kMaxParts = 96;
/// What compiling one more part counts for, in instructions.
constexpr double kPartCharge = 1000;
/// A stretch of an outer axis gets a region if the longest is at most this many times as long.
constexpr int64_t kMaxLengthRatio = 4;
/// A stretch of the inner loop with fewer elements is left to the code for its gap.
constexpr int64_t kShortestPart = 4;

struct Region {
  struct Side {
    Axis axis = 0;
    Size begin, end;
  };
  Body body;
  /// None for the last region, which takes the rows that the others leave.
  SmallVector<Side, 2> sides;
  double share = 1;
  /// One that is too thin for vectors has the axis that was cut as its middle loop.
  std::vector<Stage> parts;
};

int64_t lengthOf(const Stretch &stretch) { return sampled(stretch.end - stretch.begin); }

/// Whether `length` is more than an edge for some run-time sizes, as far as trying a few shows.
bool mayGrowLong(const Size &length) {
  constexpr int64_t kLarge = 1 << 16;
  return llvm::any_of(llvm::seq(length.symbolCount()), [&](unsigned large) {
    auto valueOf = [&](unsigned k) { return k == large ? Size(kLarge) : Size::symbol(k); };
    return std::max(sampled(length), sampled(length.substitute(valueOf))) >= kShortestPart;
  });
}

/// The regions that cutting `axis` makes of `whole`. Clears `isCovered` if they may leave rows.
std::vector<Region> regionsAlong(Region whole, Axis axis, bool &isCovered) {
  std::vector<Stretch> stretches = stretchesAlong(whole.body, axis);
  if (stretches.empty())
    return {std::move(whole)};
  int64_t longest = *llvm::max_element(llvm::map_to_vector(stretches, lengthOf));
  auto extent = static_cast<double>(sampled(whole.body.extents[axis]));
  std::vector<Region> regions;
  Size reached = 0;
  for (Stretch &stretch : stretches) {
    if (lengthOf(stretch) * kMaxLengthRatio < longest && !mayGrowLong(stretch.end - stretch.begin))
      continue;
    isCovered &= std::exchange(reached, stretch.end) == stretch.begin;
    double share = whole.share * static_cast<double>(lengthOf(stretch)) / extent;
    regions.push_back({std::move(stretch.body), whole.sides, share});
    regions.back().sides.push_back({axis, stretch.begin, stretch.end});
  }
  isCovered &= reached == whole.body.extents[axis];
  return regions;
}

/// Finding where a lane lies in a loop over several axes takes a division, unless it has a pattern.
double laneDivisionsOf(const Stage &part) {
  const AxisList &inner = part.schedule.inner;
  double accesses = 0;
  forEachAccess(part.body, setOf(inner), [&](const Index &index, Type) {
    accesses += digitsOf(part.body, index, inner).size() > 1 &&
                classify(part.body, index, inner, kLanes).pattern == Access::Pattern::Scattered &&
                !LanePattern::of(part.body, index, inner, kLanes);
  });
  return accesses * estimate(product(part.body.extents));
}

double instructionsOf(const Stage &part) {
  // The estimate takes scalars to hide behind the vectors of an inner loop.
  double weight = part.schedule.inner.empty() ? 2 : 1;
  return weight * loopInstructions(part.body, part.schedule, /*hoistsColumns=*/false) +
         laneDivisionsOf(part);
}

/// Cuts the first axis of the inner loop. For any run-time sizes, the parts cover it exactly once.
std::vector<Stage> partsOf(const Body &body, const Schedule &schedule) {
  if (schedule.inner.empty())
    return {{nullptr, body, schedule}};
  Axis axis = schedule.inner.front();
  Schedule thin{schedule.outer, {axis}, AxisList(ArrayRef(schedule.inner).drop_front())};
  std::vector<Stage> parts;
  Size reached = 0;
  auto extendTo = [&](const Size &end, const Body &code) {
    Size length = max(end - reached, 0);
    if (length == 0)
      return;
    Stage part{nullptr, narrowed(code, axis, reached, length), schedule};
    Stage stepwise{nullptr, part.body, thin};
    bool isThin = !mayGrowLong(length) && instructionsOf(stepwise) < instructionsOf(part);
    parts.push_back(std::move(isThin ? stepwise : part));
    reached = max(end, reached);
  };
  const Size &extent = body.extents[axis];
  std::vector<Stretch> stretches = stretchesAlong(body, axis);
  for (const Stretch &stretch : stretches) {
    bool isFixed = stretch.begin.isConstant() && stretch.end.isConstant();
    bool isLong =
        sampled((stretch.end - stretch.begin) * body.extentOf(thin.inner)) >= kShortestPart;
    if (!isLong && !isFixed)
      continue;
    extendTo(min(stretch.begin, extent), body);
    extendTo(stretch.end, stretch.body);
  }
  extendTo(extent, body);
  return parts;
}

std::vector<Region> partition(const Body &body, const Schedule &schedule) {
  std::vector<Region> regions{{body}};
  bool isCovered = true;
  for (Axis axis : schedule.outer) {
    std::vector<Region> finer;
    for (Region &region : regions)
      for (Region &piece : regionsAlong(std::move(region), axis, isCovered))
        finer.push_back(std::move(piece));
    regions = std::move(finer);
    if (regions.size() > kMaxRegions) {
      std::ranges::sort(regions, std::greater(), &Region::share);
      regions.resize(kMaxRegions);
      isCovered = false;
    }
  }
  if (!isCovered) {
    Region rest{body};
    for (const Region &region : regions)
      rest.share = std::max(0.0, rest.share - region.share);
    regions.push_back(std::move(rest));
  }
  size_t count = 0;
  for (Region &region : regions) {
    region.parts = partsOf(region.body, schedule);
    if (count + region.parts.size() > kMaxParts)
      region.parts = {{nullptr, region.body, schedule}};
    count += region.parts.size();
  }
  return regions;
}

/// One task: piece `piece` of each part of the run at `outer`.
class Task {
public:
  Task(Emitter &whole, const Int &outer, const Int &piece)
      : whole(whole), outer(outer), piece(piece) {}

  /// Runs the first of `regions` that the task lies in.
  void dispatch(ArrayRef<Region> regions) const {
    auto run = [&] {
      for (const Stage &part : regions.front().parts)
        emitPart(part);
    };
    if (regions.size() == 1)
      return run();
    ifPositive(whole.b, depthIn(regions.front()), run, [&] { dispatch(regions.drop_front()); });
  }

private:
  /// Positive if the task lies in `region`.
  Int depthIn(const Region &region) const {
    ArrayRef<Axis> axes = whole.schedule.outer;
    Int depth = 1;
    for (const auto &[axis, begin, end] : region.sides) {
      ArrayRef<Axis> later(llvm::find(axes, axis) + 1, axes.end());
      Int coordinate = outer / whole.extent(later);
      if (axis != axes.front())
        coordinate = coordinate % whole.extent(axis);
      depth = min(depth, min(coordinate + 1 - whole.size(begin), whole.size(end) - coordinate));
    }
    return depth;
  }

  void emitPart(const Stage &part) const {
    Emitter e(whole.function, part, whole.options);
    SmallVector<unsigned> stores = e.body.storesOver(e.body.allAxes());
    Int length = e.extent(e.schedule.inner);
    auto emitRun = [&](const Int &position) {
      Emitter::Scope scope(e);
      e.enter(e.schedule.middle, position);
      e.hoist(e.body.valuesOf(stores));
      if (e.schedule.inner.empty())
        return e.store(stores);
      storeByOverlappingVectors(e, Range::piece(piece, kElementsPerTask, length));
    };
    ifPositive(e.b, length - piece * kElementsPerTask, [&] {
      e.enter(e.schedule.outer, outer);
      forRange(e.b, {0, e.extent(e.schedule.middle)}, 1, emitRun);
    });
  }

  Emitter &whole;
  Int outer, piece;
};

struct PartitionScheduler final : CpuScheduler {
  constexpr explicit PartitionScheduler(BodyKind kind) : CpuScheduler("partition", kind) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    const Store &first = body.stores.front();
    if (first.index.guard)
      return llvm::createStringError("an update by indices must be made in order");
    if (llvm::all_of(first.layout, [&](Axis axis) { return stretchesAlong(body, axis).empty(); }))
      return llvm::createStringError("no condition changes along an axis");
    return withBestInnerLoop(body, Schedule{.outer = first.layout});
  }

  double ungroupedInstructions(const Body &body, const Schedule &schedule) const override {
    // Run-time sizes may be far larger than estimated.
    double charge = product(body.extents).isConstant() ? kPartCharge : 0;
    double total = 0;
    for (const Region &region : partition(body, schedule))
      for (const Stage &part : region.parts)
        total += region.share * instructionsOf(part) + charge;
    return total;
  }

  Size emit(Emitter &e) const override {
    std::vector<Region> regions = partition(e.body, e.schedule);
    Shape lengths;
    for (const Region &region : regions)
      for (const Stage &part : region.parts)
        lengths.push_back(part.body.extentOf(part.schedule.inner));
    Size longest = llvm::all_of(lengths, std::mem_fn(&Size::isConstant))
                       ? *llvm::max_element(llvm::map_to_vector(lengths, sampled))
                       : e.body.extentOf(e.schedule.inner);
    Size pieces = ceilDiv(longest, kElementsPerTask);
    Size tasks = e.body.extentOf(e.schedule.outer) * pieces;
    e.forTasks(tasks, [&](const Int &task) {
      auto [outer, piece] = e.divide(task, e.schedule.outer, pieces);
      Task(e, outer, piece).dispatch(regions);
    });
    return tasks;
  }
};

} // namespace

constexpr const CpuScheduler &kPartition = PartitionScheduler(BodyKind::Elementwise);
constexpr const CpuScheduler &kPartitionedUpdate = PartitionScheduler(BodyKind::Update);

} // namespace opweld::codegen::cpu
