#include "codegen/cpu/window/Plan.h"

#include "codegen/common/OpCost.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/product/Operands.h"
#include "ir/SumOrder.h"
#include "ir/kernel/Access.h"

#include <numeric>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

using llvm::createStringError;

/// What a task packs should stay in the first cache, beside the lines that pass through it.
constexpr int64_t kPackedBytes = 24 << 10;
/// A large window may take this many times what a single tile needs, or tasks would overlap too
/// much.
constexpr int64_t kLargeWindowGrowth = 4;
constexpr int64_t kMaxPackedBytes = 1 << 20;
/// Where more results share each element of the image, a product's register tile reuses it better.
constexpr int64_t kMaxResultsPerElement = 16;
/// A vector of the image is shuffled from at most this many.
constexpr int64_t kMaxShuffledVectors = 4;
/// The vectors of a tile in scratch memory. With fewer, each tap waits for the last one's stores.
constexpr int64_t kMinStreamedVectors = 8;
constexpr int64_t kMaxStreamedVectors = 128;
/// A task that reads in place has about this many positions, which share the packed weights, and up
/// to this many tiles at each. A pixel is read up to `kMaxRereads` times.
constexpr int64_t kPositionsInPlace = 128;
constexpr int64_t kTilesInPlace = 4;
constexpr double kMaxRereads = 2.5;
/// From here on, a tile spans several filters.
constexpr int64_t kMinDepthForFilters = 32;
/// What a sliding loop of run-time length is planned for: if it is the only one, and if not.
constexpr int64_t kTypicalLine = 4096;
constexpr int64_t kTypicalSide = 64;

template <typename AnyNode>
auto *indexOf(AnyNode &node) {
  auto *load = std::get_if<LoadNode>(&node.op);
  auto *index = std::get_if<IndexNode>(&node.op);
  return load ? &load->index : index ? &index->index : nullptr;
}

struct Slide {
  Axis position, tap;
  int64_t stride, dilation;
};

class Planner {
public:
  Planner(const Body &body, WindowPlan &plan) : body(body), plan(plan) {}
  llvm::Error run(int64_t maxRows);

private:
  llvm::Error chooseOperands();
  std::optional<Slide> slideOf(Axis position, Axis tap) const;
  void findSlides();
  void apply(const Slide &slide);
  bool overlaps() const {
    return llvm::any_of(slides, [&](const Slide &slide) {
      return slide.stride < taps(slide.tap) || slide.dilation > 1;
    });
  }
  llvm::Error checkWindows() const;
  bool joinsLanes(Axis group, Axis member);
  void chooseLoops();
  void choosePackedAxes();
  int64_t plannedIterations(const WindowLoop &loop) const;
  WindowPlan::Reading chooseReading() const;
  void chooseFilters();
  void chooseTile(int64_t maxRows);
  void setRows(int64_t maxRows);
  void layOut(bool spreadsLines = false);
  void chooseLengths();
  void chooseLengthsInPlace();
  void evenOutLengths();

  AxisSet imageAxes() const { return body.nodes[plan.image].axes; }
  AxisSet weightAxes() const { return plan.weights ? body.nodes[*plan.weights].axes : 0; }
  bool isTile(const WindowLoop &loop) const { return &loop == &plan.loops[plan.tileLoop]; }
  /// A task has whole tiles, and each takes this many iterations of a loop that is not the tile's.
  int64_t filtersAlong(const WindowLoop &loop) const {
    return plan.filterLoop && &loop == &plan.loops[*plan.filterLoop] ? plan.filters : 1;
  }
  bool changesWeights(const WindowLoop &loop) const {
    return (weightAxes() & setOf(loop.axes.front())) != 0;
  }
  int64_t taps(Axis axis) const { return body.extents[axis].constant(); }
  int64_t packedBytes() const {
    return (plan.imageElements + plan.weightElements) * wordBytes(body.nodes[plan.reduction].type);
  }

  const Body &body;
  WindowPlan &plan;
  const AxisList &kept = body.stores.front().layout;
  AxisList reduced;
  /// The indices of the nodes that make the image, in `plan.packedBody`.
  SmallVector<const Index *> indices;
  SmallVector<Slide, 4> slides;
};

llvm::Error Planner::chooseOperands() {
  SmallVector<NodeId> reductions = body.reductions();
  plan.reduction = reductions.front();
  const Node &node = body.nodes[plan.reduction];
  const auto &[kind, axes] = *node.as<ReduceNode>();
  if (reductions.size() > 1 || kept.empty() || setOf(axes.all) != body.allAxes() ||
      body.storesOver(node.axes).size() != body.stores.size())
    return createStringError("it is not a map of one reduction");
  reduced = axes.reduced;
  Size depth = body.extentOf(reduced);
  if (!depth.isConstant() || depth.constant() > kProductsPerBlock * kChildrenPerNode)
    return createStringError("its windows are large, or not of a fixed size");
  plan.depth = depth.constant();
  plan.image = node.operands.front();
  if (node.operands.size() == 2) {
    plan.weights = node.operands.back();
    if (body.extentOf(weightAxes()).estimate() > body.extentOf(imageAxes()).estimate())
      std::swap(plan.image, *plan.weights);
  } else if (isa<FloatType>(node.type) && kind != ReduceKind::Max && kind != ReduceKind::Min) {
    return createStringError("a row of floats is added in another order");
  }
  plan.packedBody = body;
  for (NodeId id : nodesUnder(body, plan.image))
    if (const Index *index = indexOf(plan.packedBody.nodes[id]))
      indices.push_back(index);
  return llvm::Error::success();
}

std::optional<Slide> Planner::slideOf(Axis position, Axis tap) const {
  std::optional<Slide> slide;
  for (const Index *index : indices) {
    Size ofPosition = index->strideOf(position);
    Size ofTap = index->strideOf(tap);
    if (ofPosition == 0 && ofTap == 0)
      continue;
    int64_t stride = ofPosition.estimate();
    int64_t dilation = ofTap.estimate();
    if (stride <= 0 || dilation <= 0)
      return std::nullopt;
    int64_t unit = std::gcd(stride, dilation);
    slide = slide.value_or(Slide{position, tap, stride / unit, dilation / unit});
    std::optional<Size> step = ofPosition.exactDiv(slide->stride);
    if (!step || *step * slide->dilation != ofTap)
      return std::nullopt;
  }
  return slide;
}

/// Any two axes of an unguarded load are in proportion, so each tap takes the position with which
/// the fewest elements are packed, and none if that is more than its windows hold.
void Planner::findSlides() {
  AxisSet taken = 0;
  for (Axis tap : llvm::reverse(reduced)) {
    std::optional<Slide> best;
    std::pair<double, int64_t> lowest{1, INT64_MAX};
    for (Axis position : kept) {
      std::optional<Slide> slide = setOf(position) & taken ? std::nullopt : slideOf(position, tap);
      if (!slide)
        continue;
      double count = estimate(min(body.extents[position], kLanes));
      double window = estimate(body.extents[tap]);
      double packed =
          estimate(slide->stride) * (count - 1) + estimate(slide->dilation) * (window - 1) + 1;
      if (std::pair rank(packed / (count * window), slide->dilation); rank < lowest) {
        lowest = rank;
        best = slide;
      }
    }
    if (best) {
      taken |= setOf(best->position);
      slides.push_back(*best);
    }
  }
}

/// The axis of the position becomes that of u. Every index is linear in u, so one between those of
/// two windows is as valid as theirs.
void Planner::apply(const Slide &slide) {
  Body &packed = plan.packedBody;
  Size &extent = packed.extents[slide.position];
  extent = (extent - 1) * slide.stride + (taps(slide.tap) - 1) * slide.dilation + 1;
  for (NodeId id : nodesUnder(body, plan.image)) {
    packed.nodes[id].axes &= ~setOf(slide.tap);
    Index *index = indexOf(packed.nodes[id]);
    if (!index)
      continue;
    llvm::erase_if(index->axes, [&](const Index::Term &term) { return term.id == slide.tap; });
    for (Index::Term &term : index->axes)
      if (term.id == slide.position)
        term.stride = term.stride.exactDiv(slide.stride).value_or(0);
  }
}

llvm::Error Planner::checkWindows() const {

  Size sharing = body.extentOf(setOf(kept) & ~imageAxes());
  if (sharing.estimate() > (overlaps() ? kMaxResultsPerElement : 1))
    return createStringError("many results share each element");
  bool hasRows = llvm::all_of(indices, [&](const Index *index) {
    SmallVector<Digit, 2> digits = digitsOf(body, *index, reduced);
    return !index->guard && digits.size() == 1 && (digits[0].stride == 0 || digits[0].stride == 1);
  });
  if (!overlaps() && (hasRows || (!plan.weights && slides.empty())))
    return createStringError("it reduces rows, and not windows");
  return llvm::Error::success();
}

/// Whether vectors should lie along both of the result's last axes, since the last is short: the
/// filters of a group, which read the same pixels, or the phases of a transposed convolution.
bool Planner::joinsLanes(Axis group, Axis member) {
  Size count = body.extents[member];
  if (!count.isConstant() || count.constant() > kLanes / 2 || !(imageAxes() & setOf(group)))
    return false;
  if (!(imageAxes() & setOf(member)))
    return true;
  std::optional<Slide> slide = slideOf(group, member);
  if (!slide || slide->stride > 1 || slide->dilation > 1 ||
      llvm::any_of(slides, [&](const Slide &other) { return other.position == member; }))
    return false;
  apply(*slide);
  plan.laneStride = 1;
  return true;
}

void Planner::chooseLoops() {
  for (Axis axis : kept)
    plan.loops.push_back({{axis}, body.extents[axis]});
  if (kept.size() > 1 && joinsLanes(kept.end()[-2], kept.back())) {
    plan.lanesPerGroup = plan.loops.pop_back_val().extent.constant();
    plan.loops.back().axes.push_back(kept.back());
    plan.loops.back().extent *= plan.lanesPerGroup;
  }
  plan.loops.back().step = kLanes / plan.lanesPerGroup * plan.lanesPerGroup;
  if (weightAxes() != 0)
    plan.weightLanes = weightAxes() & setOf(plan.loops.back().axes) ? kLanes : 1;
}

void Planner::choosePackedAxes() {
  const size_t laneLoop = plan.loops.size() - 1;
  for (auto [number, loop] : llvm::enumerate(plan.loops)) {
    Axis axis = loop.axes.front();
    if (!(imageAxes() & setOf(axis)))
      continue;
    int64_t count = number == laneLoop ? loop.step / plan.lanesPerGroup : 1;
    PackedAxis packed{axis, number, count, count};
    const auto *slide =
        llvm::find_if(slides, [&](const Slide &one) { return one.position == axis; });
    if (slide != slides.end())
      packed = {axis,
                number,
                count * slide->stride,
                (count - 1) * slide->stride + (taps(slide->tap) - 1) * slide->dilation + 1,
                slide->tap,
                slide->dilation};
    if (number == laneLoop) {
      plan.groupStride = packed.scale / count;
      packed.reach += (plan.lanesPerGroup - 1) * plan.laneStride;
      if (plan.lanesPerGroup == 1 && (plan.groupStride == 2 || plan.groupStride == 4))
        std::swap(plan.phases, plan.groupStride);
    }
    plan.packedAxes.push_back(packed);
  }
  for (Axis axis : reduced)
    if (plan.packedBody.nodes[plan.image].axes & setOf(axis))
      plan.packedAxes.push_back({.axis = axis, .reach = taps(axis), .tap = axis});

  // In the order of memory, except that the lanes come last.
  auto distance = [&](const PackedAxis &packed) {
    int64_t largest = 0;
    for (NodeId id : nodesUnder(body, plan.image))
      if (const auto *load = plan.packedBody.nodes[id].as<LoadNode>())
        largest = std::max(largest, std::abs(load->index.strideOf(packed.axis).estimate()));
    return packed.loop == laneLoop ? -1 : largest;
  };
  llvm::sort(plan.packedAxes, [&](const PackedAxis &a, const PackedAxis &b) {
    return std::pair(distance(b), a.axis) < std::pair(distance(a), b.axis);
  });
}

WindowPlan::Reading Planner::chooseReading() const {
  using enum WindowPlan::Reading;
  const WindowLoop &lanes = plan.loops.back();
  if (plan.depth > kProductsPerBlock || gathersAlong(body, plan.image, lanes.axes))
    return Packed;
  if (!overlaps() && weightAxes() == 0 && lanes.iterations().estimate() >= kMinStreamedVectors)
    return Streamed;
  double rereads = 1;
  for (const Slide &slide : slides)
    rereads *= estimate(taps(slide.tap)) / estimate(slide.dilation > 1 ? 1 : slide.stride);
  bool hasChannels = plan.groupStride == 1 && plan.lanesPerGroup == 1 &&
                     !plan.packedAxes.back().tap && lanes.extent.isConstant() &&
                     lanes.extent.constant() >= 3 * kLanes;
  bool sharesWeights = !(weightAxes() & setOf(kept) & ~setOf(lanes.axes));
  return hasChannels && sharesWeights && rereads <= kMaxRereads ? InPlace : Packed;
}

/// Nothing counts on a run-time batch, which is often 1.
int64_t Planner::plannedIterations(const WindowLoop &loop) const {
  if (loop.extent.isConstant())
    return loop.iterations().constant();
  AxisSet open = 0;
  for (const Slide &slide : slides)
    if (!body.extents[slide.position].isConstant())
      open |= setOf(slide.position);
  if (!(open & setOf(loop.axes)) && &loop != &plan.loops.back())
    return 1;
  return (open == setOf(loop.axes.front()) ? kTypicalLine : kTypicalSide) / loop.step;
}

/// The taps of a window come before its channels, so with many channels a pixel has left the first
/// cache before the next filter would meet it.
void Planner::chooseFilters() {
  if (plan.weightLanes != 1 || plan.groupStride != 1 || plan.needsShuffles() ||
      plan.depth < kMinDepthForFilters)
    return;
  for (auto [number, loop] : llvm::enumerate(ArrayRef(plan.loops).drop_back()))
    for (int64_t filters : {2, 3})
      if (changesWeights(loop) && !(imageAxes() & setOf(loop.axes)) && loop.extent.isConstant() &&
          loop.extent.exactDiv(filters)) {
        plan.filterLoop = number;
        plan.filters = filters;
      }
}

/// The tile goes along the last of the loops that fill it best, and along the vectors only if they
/// fill it better.
void Planner::chooseTile(int64_t maxRows) {
  // A shuffle or a splat needs a register of its own.
  if (plan.needsShuffles() || plan.groupStride == 0)
    maxRows = std::max<int64_t>(1, maxRows - 1);
  // Each filter's weight takes a register, but the sums take only one for each vector.
  if (plan.filterLoop)
    maxRows = std::max<int64_t>(1, (maxRows - 1) / (plan.filters - 1));
  int64_t fullest = 0;
  for (auto [number, loop] : llvm::enumerate(plan.loops)) {
    int64_t filled = std::min(plannedIterations(loop), (maxRows + 1) / 2);
    if (!changesWeights(loop) && filled >= fullest + (&loop == &plan.loops.back())) {
      fullest = filled;
      plan.tileLoop = number;
    }
  }
  if (fullest > 0)
    setRows(maxRows);
}

void Planner::setRows(int64_t maxRows) {
  Size iterations = plan.loops[plan.tileLoop].iterations();
  plan.rows = ceilDiv(iterations, ceilDiv(iterations, maxRows));
  plan.maxRows = plan.rows.isConstant() ? plan.rows.constant() : maxRows;
  plan.minRows = plan.rows.isConstant() ? plan.maxRows : (maxRows + 1) / 2;
  plan.rows = max(plan.rows, plan.minRows);
}

/// Sets the strides in scratch memory from the loops' `maxLength`. They saturate at the limit.
void Planner::layOut(bool spreadsLines) {
  auto times = [](int64_t a, int64_t b) {
    return std::min(a, kMaxPackedBytes) * std::min(b, kMaxPackedBytes);
  };
  plan.imageElements = 1;
  for (PackedAxis &packed : llvm::reverse(plan.packedAxes)) {
    packed.stride = plan.imageElements;
    int64_t length = packed.reach;
    if (packed.loop) {
      WindowLoop &loop = plan.loops[*packed.loop];
      loop.imageStride = times(packed.scale, packed.stride);
      length += times(packed.scale, loop.maxLength - 1);
    }
    plan.imageElements = alignUp(times(length, packed.stride), kLanes).constant();
    if (&packed != &plan.packedAxes.back())
      continue;
    plan.phaseStride = plan.imageElements / plan.phases;
    // Otherwise the lines of a tile would compete for a few sets of the cache.
    if (spreadsLines && plan.imageElements % (4 * kLanes) == 0)
      plan.imageElements += kLanes;
  }
  plan.loops.back().imageStride /= plan.phases;
  plan.weightElements = plan.weightLanes * alignUp(plan.depth, kLanes).constant();
  for (WindowLoop &loop : llvm::reverse(plan.loops))
    if (changesWeights(loop)) {
      loop.weightStride = plan.weightElements;
      plan.weightElements = times(plan.weightElements, loop.maxLength);
    }
}

/// Grows a task from one tile, each time along the loop where more results need the least packing.
void Planner::chooseLengths() {

  auto bytesWith = [&](WindowLoop &loop, int64_t length) {
    std::swap(loop.maxLength, length);
    layOut();
    loop.maxLength = length;
    return packedBytes();
  };
  plan.loops[plan.tileLoop].maxLength = plan.maxRows;
  if (plan.filterLoop)
    plan.loops[*plan.filterLoop].maxLength = plan.filters;
  layOut();
  int64_t bytes = packedBytes();
  const int64_t budget = std::clamp(bytes * kLargeWindowGrowth, kPackedBytes, kMaxPackedBytes);

  for (;;) {
    WindowLoop *best = nullptr;
    int64_t bestLength = 0;
    double lowest = std::numeric_limits<double>::infinity();
    for (WindowLoop &loop : llvm::reverse(plan.loops)) {
      int64_t unit = isTile(loop) ? plan.maxRows : filtersAlong(loop);
      int64_t whole = alignUp(plannedIterations(loop), unit).constant();
      int64_t length = std::min(whole, alignUp(loop.maxLength * 9 / 8 + 1, unit).constant());
      int64_t grown = bytesWith(loop, length);
      if (length == loop.maxLength || grown > budget)
        continue;
      double price = estimate((grown - bytes) * loop.maxLength) / estimate(length - loop.maxLength);
      if (price < lowest) {
        lowest = price;
        best = &loop;
        bestLength = length;
      }
    }
    if (!best)
      break;
    best->maxLength = bestLength;
    bytes = bytesWith(*best, bestLength);
  }

  evenOutLengths();
}

void Planner::chooseLengthsInPlace() {
  int64_t positions = kPositionsInPlace;
  for (WindowLoop &loop : llvm::reverse(MutableArrayRef(plan.loops).drop_back())) {
    loop.maxLength = std::clamp<int64_t>(plannedIterations(loop), 1, positions);
    positions /= loop.maxLength;
  }
  plan.loops.back().maxLength = kTilesInPlace * plan.maxRows;
  evenOutLengths();
}

/// The blocks of a loop become as equal as whole tiles allow.
void Planner::evenOutLengths() {
  for (WindowLoop &loop : plan.loops) {
    Size unit = isTile(loop) ? plan.rows : filtersAlong(loop);
    Size units = ceilDiv(loop.iterations(), unit);
    int64_t most = loop.maxLength / (isTile(loop) ? plan.maxRows : filtersAlong(loop));
    loop.length = most == 1 ? unit : ceilDiv(units, ceilDiv(units, most)) * unit;
    if (loop.length.isConstant())
      loop.maxLength = loop.length.constant();
  }
  layOut(/*spreadsLines=*/true);
}

llvm::Error Planner::run(int64_t maxRows) {
  if (llvm::Error error = chooseOperands())
    return error;
  findSlides();

  if (llvm::Error error = checkWindows())
    return error;
  for (const Slide &slide : slides)
    apply(slide);
  chooseLoops();
  choosePackedAxes();
  if (plan.packedAxes.empty() || plan.laneOffset(kLanes - 1) >= kMaxShuffledVectors * kLanes)
    return createStringError("the windows of neighbouring results lie far apart");
  plan.reading = chooseReading();
  if (plan.reading == WindowPlan::Reading::Packed) {
    chooseFilters();
    chooseTile(maxRows);
    chooseLengths();
    return llvm::Error::success();
  }
  plan.tileLoop = plan.loops.size() - 1;
  if (plan.reading == WindowPlan::Reading::InPlace) {
    // The pixels need a register too.
    setRows(std::max<int64_t>(1, maxRows - 1));
    chooseLengthsInPlace();
    plan.imageElements = 0;
    return llvm::Error::success();
  }
  plan.loops.back().length = plan.rows = plan.loops.back().maxLength = plan.maxRows =
      kMaxStreamedVectors;
  return llvm::Error::success();
}

} // namespace

llvm::Expected<WindowPlan> WindowPlan::of(const Body &body, int64_t maxRows) {
  WindowPlan plan;
  if (llvm::Error error = Planner(body, plan).run(maxRows))
    return error;
  return plan;
}

Size WindowPlan::tasks() const {
  Size count = 1;
  for (const WindowLoop &loop : loops)
    count *= loop.blocks();
  return count;
}

bool gathersAlong(const Body &body, NodeId root, ArrayRef<Axis> axes) {
  return llvm::any_of(nodesUnder(body, root), [&](NodeId id) {
    const auto *load = body.nodes[id].as<LoadNode>();
    return load && isScattered(body, load->index, axes);
  });
}

} // namespace opweld::codegen::cpu
