#include "codegen/cpu/window/Sliding.h"

#include "codegen/common/Accumulator.h"
#include "codegen/common/Elementwise.h"
#include "codegen/cpu/product/Operands.h"
#include "ir/SumOrder.h"

#include <map>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// A line of taps is unrolled for the whole tile.
constexpr int64_t kMaxTapsInLine = 32;
/// With fewer, a task is mostly its list of pixels.
constexpr int64_t kMinChannels = 16;
/// Few positions are made up for by blocks of channels, which are whole cache lines.
constexpr int64_t kWantedTasks = 16;
constexpr int64_t kSmallestBlock = 192;

bool isMap(const Node &node, MapKind kind) {
  return node.as<MapNode>() && node.as<MapNode>()->kind == kind;
}

bool findLoad(const Body &body, NodeId image, SlidingPlan &plan) {
  while (isMap(body.nodes[image], MapKind::Cast))
    image = body.nodes[image].operands.front();
  const Node &padded = body.nodes[image];
  std::optional<NodeId> guard;
  plan.load = plan.padded = image;
  if (isMap(padded, MapKind::Select) && body.nodes[padded.operands[2]].as<ConstantNode>()) {
    guard = padded.operands[0];
    plan.load = padded.operands[1];
  }
  const auto *load = body.nodes[plan.load].as<LoadNode>();
  return load && load->index.guard == guard && load->index.nodes.empty() &&
         load->index.strideOf(plan.channel) == 1 &&
         !(guard && (body.nodes[*guard].axes & setOf(plan.channel)));
}

class Sliding {
public:
  Sliding(Emitter &e, const WindowPlan &windows, const SlidingPlan &plan);
  void emitTask(const Int &task);

private:
  void listPixels(const Int &first);
  SmallVector<std::pair<Pointer, int64_t>> streamsOf(const Int &first);
  Values addLine(const Int &line, const Int &channel, ValueRange before);
  void useResults(const Int &first, ValueRange totals);
  Value zero() { return emitConstant(e.b, e.b.getZeroAttr(element), e.b.lanes); }

  Emitter &e;
  const WindowPlan &windows;
  const SlidingPlan &plan;
  Type element = e.body.nodes[windows.reduction].type;
  const Node &load = e.body.nodes[plan.load];
  Accumulator accumulator{e.b, e.body.nodes[windows.reduction]};
  /// [line, pixel]: the address of the task's first channel.
  Pointer table;
  Pointer fill;
  Range channels;
};

Sliding::Sliding(Emitter &e, const WindowPlan &windows, const SlidingPlan &plan)
    : e(e), windows(windows), plan(plan),
      table(e.scratch(e.body.extentOf(plan.lines) * std::ssize(plan.pixels), e.b.getI64Type())),
      fill(e.scratch(plan.block + kLanes, storageType(load.type))) {
  e.avoidsMaskedStores = true;
  if (plan.padded == plan.load)
    return;
  Emitter::Scope scope(e);
  Value value = emitEncode(e.b, e.vector(e.body.nodes[plan.padded].operands[2]), load.type);
  forRange(e.b, {0, e.size(plan.block)}, kLanes, [&](const Int &k) { (fill + k).store(value); });
}

/// A pixel that only places past the end of the row would meet is read from the last place.
void Sliding::listPixels(const Int &first) {
  std::optional<NodeId> guard = load.as<LoadNode>()->index.guard;
  Size length = e.body.extents[plan.position];
  forRange(e.b, {0, e.extent(plan.lines)}, 1, [&](const Int &line) {
    for (auto [number, pixel] : llvm::enumerate(plan.pixels)) {
      auto [place, tap] = pixel.front();
      Emitter::Scope scope(e);
      e.enter(plan.lines, line);
      e.enter({plan.position},
              length.exactDiv(plan.tile) ? first + place : min(first + place, e.size(length - 1)));
      e.enter({plan.tap}, tap);
      e.enter({plan.channel}, channels.begin);
      Pointer address = e.addressOfLoad(plan.load);
      (table + line * std::ssize(plan.pixels) + static_cast<int64_t>(number))
          .store((guard ? address.orElse(e.value(*guard), fill) : address).asInteger().get(e.b));
    }
  });
}

/// A tile goes through its pixels side by side, which the hardware does not see as a stream. So it
/// fetches what the next one is the first to touch: these addresses, and that many pixels of each.
SmallVector<std::pair<Pointer, int64_t>> Sliding::streamsOf(const Int &first) {
  Size count = e.body.extents[plan.channel];
  std::optional<Size> stride = load.as<LoadNode>()->index.strideOf(plan.position).exactDiv(count);
  if (plan.blocks != 1 || !stride || (*stride != 1 && *stride != 2))
    return {};
  SmallVector<std::pair<Pointer, int64_t>> streams;
  Emitter::Scope scope(e);
  e.enter({plan.position}, first + plan.tile);
  e.enter({plan.channel}, 0);
  for (unsigned store : e.body.storesOver(e.body.nodes[windows.reduction].axes))
    streams.emplace_back(e.addressOfStore(store), plan.tile);
  int64_t lines = e.body.extentOf(plan.lines).constant();
  for (int64_t line = std::max<int64_t>(0, lines - stride->constant()); line < lines; ++line)
    streams.emplace_back(e.addressOfLoad(plan.load, {{plan.lines, line}, {{plan.tap}, 0}}),
                         plan.tile * stride->constant());
  return streams;
}

/// `channel` counts from the task's first.
Values Sliding::addLine(const Int &line, const Int &channel, ValueRange before) {
  Values partials(before);
  Values factors(e.body.extents[plan.tap].constant());
  auto factorOf = [&](int64_t tap) {
    Emitter::Scope scope(e);
    e.enter(plan.lines, line);
    e.enter({plan.tap}, tap);
    return factors[tap] = factors[tap] ? factors[tap] : e.vector(*windows.weights);
  };
  for (auto [number, pixel] : llvm::enumerate(plan.pixels)) {
    Pointer entry = table + line * std::ssize(plan.pixels) + static_cast<int64_t>(number);
    Pointer start(e.b, entry.loadAddress(), fill.elementType());
    Emitter::Scope scope(e);
    e.define(plan.padded, emitDecode(e.b, e.loadLanes(start + channel), load.type));
    Value x = e.vector(windows.image);
    for (auto [place, tap] : pixel)
      partials[place] = windows.weights
                            ? multiplyAdd(e.b, element, x, factorOf(tap), partials[place])
                            : accumulator.combine(partials[place], accumulator.lift(x));
  }
  return partials;
}

void Sliding::useResults(const Int &first, ValueRange totals) {
  SmallVector<unsigned> stores = e.body.storesOver(e.body.nodes[windows.reduction].axes);
  for (NodeId id : nodesUnder(e.body, e.body.valuesOf(stores)))
    if (!(e.body.nodes[id].axes & setOf(plan.position)))
      e.value(id);
  Size length = e.body.extents[plan.position];
  for (int64_t place = 0; place < plan.tile; ++place)
    ifPositive(e.b, length.exactDiv(plan.tile) ? 1 : e.size(length) - first - place, [&] {
      Emitter::Scope scope(e);
      e.enter({plan.position}, first + place);
      // A sum that underflows to -0 still gives +0.
      e.define(windows.reduction,
               windows.weights
                   ? emitMap(e.b, MapKind::Add, {zero(), totals[place]}, element, element)
                   : accumulator.finish(totals[place]));
      e.store(stores);
    });
}

void Sliding::emitTask(const Int &task) {
  Int row = task / e.size(plan.tiles);
  Int first = task % e.size(plan.tiles) * plan.tile;
  Int rows = e.extent(plan.outer);
  e.enter(plan.outer, plan.blocks == 1 ? row : row % rows);
  channels = plan.blocks == 1
                 ? Range{0, e.extent(plan.channel)}
                 : Range::piece(row / rows, e.size(plan.block), e.extent(plan.channel));
  listPixels(first);
  int64_t lanes = e.b.set->registerBytes / wordBytes(element);
  auto streams = streamsOf(first);
  forRunVectors(
      e, {{plan.channel}, channels, kLanes}, {{plan.channel}},
      [&](const Int &channel) {
        for (const auto &[start, pixels] : streams)
          (start + channel * pixels).prefetch(lanes * pixels);
        Values empty(plan.tile, windows.weights ? zero() : accumulator.emptyPartial(lanes));
        useResults(first, forRange(e.b, {0, e.extent(plan.lines)}, 1, empty,
                                   [&](const Int &line, ValueRange before) {
                                     return addLine(line, channel, before);
                                   }));
      },
      lanes);
}

} // namespace

std::optional<SlidingPlan> SlidingPlan::of(const Body &body, const WindowPlan &windows,
                                           int64_t registers) {
  const AxisList &kept = body.stores.front().layout;
  const AxisList &reduced = body.axesOfReduction(windows.reduction).reduced;
  if (kept.size() < 2 || windows.depth > kProductsPerBlock ||
      windows.reading == WindowPlan::Reading::Streamed)
    return std::nullopt;
  SlidingPlan plan{.outer = AxisList(ArrayRef(kept).drop_back(2)),
                   .position = kept.end()[-2],
                   .channel = kept.back(),
                   .lines = AxisList(ArrayRef(reduced).drop_back()),
                   .tap = reduced.back()};
  Size channels = body.extents[plan.channel];
  int64_t taps = body.extents[plan.tap].constant();
  const auto *slide = llvm::find_if(windows.packedAxes, [&](const PackedAxis &packed) {
    return packed.axis == plan.position && packed.tap == plan.tap;
  });
  if (slide == windows.packedAxes.end() || windows.lanesPerGroup > 1 || taps > kMaxTapsInLine ||
      !channels.isConstant() || channels.constant() < kMinChannels ||
      !findLoad(body, windows.image, plan))
    return std::nullopt;
  if (windows.weights && ((body.nodes[*windows.weights].axes & setOf(plan.position)) ||
                          gathersAlong(body, *windows.weights, plan.channel)))
    return std::nullopt;

  // The other registers hold a pixel, and the weights that are still to meet one.
  Size length = body.extents[plan.position];
  plan.tile = registers / 2 - (taps >= registers / 2 - 1);
  if (length.isConstant())
    plan.tile = ceilDiv(length, ceilDiv(length, plan.tile)).constant();
  std::map<int64_t, Pixel> pixels;
  for (int64_t place = 0; place < plan.tile; ++place)
    for (int64_t tap = 0; tap < taps; ++tap)
      pixels[place * slide->scale + tap * slide->dilation].emplace_back(place, tap);
  llvm::append_range(plan.pixels, llvm::make_second_range(pixels));

  plan.tiles = ceilDiv(length, plan.tile);
  plan.tasks = body.extentOf(plan.outer) * plan.tiles;
  int64_t fewest = plan.tasks.estimate(SmallVector<int64_t>(plan.tasks.symbolCount(), 1));
  Size parts =
      min(ceilDiv(kWantedTasks, max(fewest, 1)), max(floorDiv(channels, kSmallestBlock), 1));
  plan.block = alignUp(ceilDiv(channels, parts), kLanes);
  plan.blocks = ceilDiv(channels, plan.block);
  plan.tasks *= plan.blocks;
  return plan;
}

void emitSliding(Emitter &e, const WindowPlan &windows, const SlidingPlan &plan) {
  Sliding sliding(e, windows, plan);
  e.forTasks(plan.tasks, [&](const Int &task) { sliding.emitTask(task); });
}

} // namespace opweld::codegen::cpu
