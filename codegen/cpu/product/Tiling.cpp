#include "codegen/cpu/product/Tiling.h"

#include "codegen/common/OpCost.h"

#include <numeric>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

using llvm::divideCeilSigned;

/// A packed chunk takes a quarter of a small second cache, or half of it if the band is narrow.
constexpr int64_t kPackedBytes = 128 << 10, kMaxPackedBytes = 256 << 10;
/// A splat side that is read in place costs little for each band, and a packed one more.
constexpr int64_t kNarrowestBand = 64;
constexpr int64_t kBandForPackedSplats = 256;
constexpr int64_t kWidestBand = 512;
/// Masked tiles are found for a band and a block at a time.
constexpr int64_t kBandForSkipping = 128;
/// A narrower last panel gets its own code if it saves a lane in this many.
constexpr int64_t kColumnsPerSavedLane = 48;
constexpr int64_t kMaxRowsBetweenChunks = 11 * kGroupRows;
/// Tasks that follow each other share their packing, so many small ones cost little.
constexpr int64_t kWantedTasks = 16;
constexpr int64_t kMaxRowsPerTask = 4 * kGroupRows;

/// A block of a prepacked group and its sums take under half of a small second cache. The sums of a
/// shallow product are most of its traffic, and stay in the first.
constexpr int64_t kPrepackedRows = 3 * kGroupRows;
constexpr int64_t kPrepackedBand = 128;
constexpr int64_t kShallowDepth = 128;
/// Short tiles get their own code if they save a row in this many.
constexpr int64_t kRowsPerSavedRow = 48;
/// What one core fetches from memory while it multiplies.
constexpr double kFetchedBytesPerCycle = 4;

constexpr int64_t kMaxStreamedRows = 6;
constexpr int64_t kMaxTransposedPanel = 32;
/// Long lines are each a stream through memory. Zen 3 reads 8 at nearly its full rate, 16 at three
/// quarters and 32 at a third.
constexpr int64_t kLongLineBytes = 1024;
constexpr int64_t kMaxStreams = 16;
/// The partial sums of a streamed band stay in the first cache.
constexpr int64_t kStreamedSums = 4096;
/// The columns of a task, so that it reads whole pages of each line.
constexpr int64_t kShortestPiece = 1024;

/// Two units with a latency of four are kept busy by this many independent sums.
constexpr int64_t kChains = 8;
constexpr double kTileCycles = 30;
constexpr double kRunCycles = 12;
constexpr double kResultTransposeCycles = 3.5;
/// While an operand is packed, nothing else is done.
constexpr double kPackedBytesPerCycle = 16;
/// Threads that share the columns each read a piece of every line.
constexpr double kSlowdownOfPieces = 1.25;
constexpr double kCachedBytes = 256 << 10;

int64_t alignUp(int64_t value, int64_t multiple) {
  return divideCeilSigned(value, multiple) * multiple;
}

double pieces(double length, int64_t size) { return std::ceil(length / static_cast<double>(size)); }

/// Works out the forms for one choice of the vector side.
class Planner {
public:
  Planner(const Body &body, const Schedule &schedule, const ProductSetting &setting, int64_t middle,
          bool isSwapped);

  Tiling packed() const;
  Tiling prepacked() const;
  std::optional<Tiling> streamed() const;
  bool hasSplatSide() const { return common.splats.has_value(); }
  bool hasPanels() const { return inPanels.has_value(); }

private:
  void chooseRegisterTile(Tiling &t) const;
  double tileCycles(const Tiling &t) const;
  double splatCycles(const Tiling &t) const;
  int64_t bandFor(const Tiling &tiling) const;
  bool hasLongLines() const;
  void transposeInRegisters(Tiling &t) const;
  double stepCycles(int64_t tileRows, int64_t width) const;
  double packingCycles(const VectorReading &reading, double elements) const;
  double resultCycles() const;

  const Body &body;
  const Schedule &schedule;
  const ProductSetting &setting;
  Tiling common;
  std::optional<VectorReading> inPanels;
  NodeId splatOperand = 0, vectorOperand = 0;
  /// The lanes of a register.
  int64_t lanes = 0, wordSize = 0;
  /// `copies` products of these sizes.
  int64_t rows = 1, columns = 1, depth = 1;
  double copies = 1;
  bool areColumnsKnown = false;
};

Planner::Planner(const Body &body, const Schedule &schedule, const ProductSetting &setting,
                 int64_t middle, bool isSwapped)
    : body(body), schedule(schedule), setting(setting) {
  const Node &dot = body.nodes[body.reductions().front()];
  wordSize = wordBytes(dot.type);
  lanes = setting.registerBytes / wordSize;
  common.isSwapped = isSwapped;
  common.rowAxes = isSwapped ? schedule.inner : schedule.middle;
  common.columnAxes = isSwapped ? schedule.middle : schedule.inner;
  splatOperand = dot.operands[0];
  vectorOperand = dot.operands[1];
  if ((body.nodes[splatOperand].axes & setOf(common.columnAxes)) ||
      (body.nodes[vectorOperand].axes & setOf(common.rowAxes)))
    std::swap(splatOperand, vectorOperand);
  if (!(body.nodes[splatOperand].axes & setOf(common.columnAxes)))
    common.splats = SplatReading::of(body, splatOperand, common.rowAxes, schedule.depth);
  SmallVector<unsigned> stores = body.storesOver(dot.axes);
  common.results = Runs::of(body, body.valuesOf(stores), stores, schedule.inner);

  auto positive = [](const Size &size) { return std::max<int64_t>(1, size.estimate()); };
  rows = std::min(middle, setting.blockRows.value_or(middle));
  columns = positive(body.extentOf(schedule.inner));
  Size whole = body.extentOf(schedule.depth);
  depth = positive(setting.isSplit ? min(whole, productsPerPiece(whole)) : whole);
  copies = estimate(body.extentOf(schedule.outer)) * pieces(estimate(whole), depth) *
           static_cast<double>(middle) / static_cast<double>(rows);
  if (isSwapped)
    std::swap(rows, columns);
  areColumnsKnown =
      body.extentOf(common.columnAxes).isConstant() && !(isSwapped && setting.blockRows);
  if (areColumnsKnown && common.splats && !setting.skips)
    inPanels = VectorReading::ofPanels(body, vectorOperand, common.columnAxes, schedule.depth);
}

double Planner::stepCycles(int64_t tileRows, int64_t width) const {
  int64_t registers = std::max(kChains, tileRows * width / lanes);
  return static_cast<double>(registers * setting.registerBytes) / kCacheLine;
}

double Planner::packingCycles(const VectorReading &reading, double elements) const {
  double cycles = elements / kLanes * reading.cycles;
  std::optional<NodeId> main = mainLoadOf(body, reading.operand);
  if (!main)
    return cycles;
  double bytes = elements * static_cast<double>(byteWidth(body.nodes[*main].type));
  return bytes > kCachedBytes ? std::max(cycles, bytes / kPackedBytesPerCycle) : cycles;
}

double Planner::resultCycles() const {
  double perVector = common.results.cycles + (common.isSwapped ? kResultTransposeCycles : 0);
  return static_cast<double>(rows) * static_cast<double>(columns) / kLanes * perVector;
}

/// As wide as lets the whole depth be packed at once, within limits, and then evened out.
int64_t Planner::bandFor(const Tiling &tiling) const {
  int64_t widest = std::clamp<int64_t>(kPackedBytes / wordSize / depth,
                                       tiling.packsSplats() ? kBandForPackedSplats : kNarrowestBand,
                                       kWidestBand);
  if (setting.skips)
    widest = kBandForSkipping;
  int64_t multiple = std::max(tiling.panel, kLanes);
  if (tiling.isSwapped && setting.blockRows)
    widest = std::min(widest, alignUp(columns, multiple));
  if (!areColumnsKnown)
    return std::max(multiple, widest / multiple * multiple);
  return alignUp(divideCeilSigned(columns, divideCeilSigned(columns, widest)), multiple);
}

/// Three quarters of the registers hold sums: 6 rows of the widest panel, or 8 of a narrower one.
void Planner::chooseRegisterTile(Tiling &t) const {
  int64_t widest = setting.registers / 8 * lanes;
  t.panel = std::clamp<int64_t>(llvm::PowerOf2Ceil(columns), lanes, widest);
  t.tileRows = t.panel == widest ? 6 : 8;
  if (Size all = body.extentOf(t.rowAxes); all.isConstant() && all.constant() < t.tileRows)
    t.tileRows = all.constant();
  int64_t rest = alignUp((columns - 1) % t.panel + 1, lanes);
  t.lastPanel = areColumnsKnown ? rest : std::max(lanes, t.panel / 2);
  if (areColumnsKnown && columns > kColumnsPerSavedLane * (t.panel - rest))
    t.lastPanel = t.panel;
}

/// For one tile of rows, across all columns and steps.
double Planner::tileCycles(const Tiling &t) const {
  auto k = static_cast<double>(depth);
  double panels = pieces(static_cast<double>(columns), t.panel);
  int64_t last = (columns - 1) % t.panel < t.lastPanel ? t.lastPanel : t.panel;
  double perStep = (panels - 1) * stepCycles(t.tileRows, t.panel) + stepCycles(t.tileRows, last);
  double overhead = pieces(k, kProductsPerBlock) * kTileCycles;
  if (t.splats->kind == SplatReading::Kind::Runs && t.splats->run != schedule.depth)
    overhead += k / std::max(1.0, estimate(body.extentOf(t.splats->run))) * kRunCycles;
  return k * perStep + panels * overhead;
}

/// For reading all of the splat side once.
double Planner::splatCycles(const Tiling &t) const {
  double elements = static_cast<double>(rows) * static_cast<double>(depth);
  return t.packsSplats() ? packingCycles(t.splats->packing, elements) : elements / kLanes / 2;
}

Tiling Planner::prepacked() const {
  Tiling t = common;
  t.form = Tiling::Form::Prepacked;
  t.vectors = {*inPanels};
  chooseRegisterTile(t);
  t.lastPanel = static_cast<int64_t>(llvm::PowerOf2Ceil(t.lastPanel));
  bool areRowsKnown = body.extentOf(t.rowAxes).isConstant() && !setting.blockRows;
  int64_t idleRows = alignUp(rows, t.tileRows) - rows;
  t.hasShortTiles = t.tileRows > kShortTileRows &&
                    (!areRowsKnown || (idleRows > 1 && rows < kRowsPerSavedRow * idleRows));
  t.chunk = kProductsPerBlock;
  t.maxRows = t.isSwapped || depth <= kShallowDepth ? kGroupRows : kPrepackedRows;
  t.unit = std::max(t.panel, columns >= 2 * kPrepackedBand ? kLongVector : kPanelWidth);
  t.band =
      std::min(alignUp(columns, t.unit), t.packsSplats() ? kBandForPackedSplats : kPrepackedBand);

  auto m = static_cast<double>(rows);
  auto n = static_cast<double>(columns);
  double groups = pieces(m, t.maxRows);
  t.tasks = copies * groups * pieces(n, t.unit);
  double tiles = t.hasShortTiles ? m / static_cast<double>(t.tileRows) : pieces(m, t.tileRows);
  double vectors = groups * n * static_cast<double>(depth) / kLanes;
  double widening = inPanels->isPlainPanel() ? 0 : vectors * (inPanels->cycles + 1);
  double fetching =
      vectors *
      static_cast<double>(kLanes * byteWidth(body.nodes[inPanels->panels.front().id].type)) /
      kFetchedBytesPerCycle;
  t.cycles = copies * (std::max(tiles * tileCycles(t), fetching) + widening +
                       pieces(n, t.band) * splatCycles(t) + resultCycles());
  return t;
}

Tiling Planner::packed() const {
  Tiling t = common;
  t.vectors = {VectorReading::of(body, vectorOperand, t.columnAxes, schedule.depth, true)};
  chooseRegisterTile(t);
  t.band = bandFor(t);
  t.chunk = std::max<int64_t>(1, kMaxPackedBytes / wordSize / t.band / kProductsPerBlock) *
            kProductsPerBlock;
  if (setting.skips)
    t.chunk = kProductsPerBlock;
  if (Size whole = body.extentOf(schedule.depth); whole.isConstant())
    t.chunk = std::min(t.chunk, alignUp(depth, kProductsPerBlock));
  t.maxRows = body.extentOf(t.rowAxes).isConstant()
                  ? std::min(kMaxRowsBetweenChunks, alignUp(rows, kGroupRows))
                  : kMaxRowsBetweenChunks;

  auto m = static_cast<double>(rows);
  auto n = static_cast<double>(columns);
  auto k = static_cast<double>(depth);
  double bands = pieces(n, t.band);
  auto wanted = static_cast<int64_t>(
      std::ceil(static_cast<double>(kWantedTasks) / std::max(1.0, copies * bands)));
  // Equal tasks, and a power of two of them where they are few.
  auto parts = static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(std::clamp<int64_t>(rows / kGroupRows, 1, 2 * wanted - 1)));
  t.unit = std::min(kMaxRowsPerTask, alignUp(divideCeilSigned(rows, parts), t.groupRows()));
  t.tasks = copies * bands * pieces(m, t.unit);
  double packs = depth > t.chunk ? pieces(m, t.maxRows) : 1;
  if (!setting.blockRows && !setting.isSplit)
    packs = std::max(packs, std::min(pieces(m, t.unit), static_cast<double>(wanted) / 2));

  t.cycles = copies * (pieces(m, t.tileRows) * tileCycles(t) + bands * splatCycles(t) +
                       packs * packingCycles(t.vectors.front(), n * k) + resultCycles());
  return t;
}

bool Planner::hasLongLines() const {
  std::optional<NodeId> main = mainLoadOf(body, vectorOperand);
  if (!main)
    return false;
  const Node &load = body.nodes[*main];
  Size line = body.extentOf(load.axes & setOf(schedule.depth)) * byteWidth(load.type);
  Size all = body.extentOf(load.axes) * byteWidth(load.type);
  return line.estimate() >= kLongLineBytes && (!all.isConstant() || all.constant() >= kLargeBytes);
}

/// That takes one operand that lies densely along the depth, and at most scales besides.
void Planner::transposeInRegisters(Tiling &t) const {
  int64_t perWord = 0;
  int64_t window = 0;
  for (const VectorReading::Transposed &value : t.vectors.front().transposed) {
    Type type = body.nodes[value.id].type;
    int64_t steps = value.repeats * wordBytes(type) / byteWidth(type);
    bool isDense = value.repeats <= 2;
    if (!value.isRaw || (isDense && (perWord > 0 || wordBytes(type) != wordSize)))
      return;
    if (isDense)
      perWord = steps;
    else
      window = std::gcd(window, steps * kWindowWords);
  }
  if (perWord == 0 || window % kProductsPerBlock != 0)
    return;
  t.panel = lanes;
  t.stepsPerLine = kCacheLine / wordSize * perWord;
  // Wide elements keep up with memory in one chain, which is then read in order.
  bool needsTwo = perWord > 1 && rows <= 2 && depth >= 2 * kProductsPerBlock;
  t.strands = needsTwo && window % (2 * kProductsPerBlock) == 0 ? 2 : 1;
}

std::optional<Tiling> Planner::streamed() const {
  // The rows that it is planned for must be all that there can be.
  bool isBounded = !common.isSwapped || body.extentOf(common.rowAxes).isConstant();
  if (rows > kMaxStreamedRows || !isBounded)
    return std::nullopt;
  Tiling t = common;
  t.form = Tiling::Form::Streamed;
  t.tileRows = t.maxRows = rows;
  t.vectors = {inPanels
                   ? *inPanels
                   : VectorReading::of(body, vectorOperand, t.columnAxes, schedule.depth, false)};
  if (!t.splats)
    t.vectors.push_back(VectorReading::of(body, splatOperand, t.columnAxes, schedule.depth, false));
  else if (t.splats->kind != SplatReading::Kind::Runs || t.splats->run != schedule.depth)
    t.splats->kind = SplatReading::Kind::Packed;
  bool transposes =
      llvm::any_of(t.vectors, [](const VectorReading &one) { return !one.transposed.empty(); });

  // Without memory operands, the vector takes as many registers as the sums of a row.
  int64_t perRow = setting.hasMemoryOperands ? setting.registers * 3 / 4 / rows
                                             : (setting.registers - 2) / (rows + 1);
  int64_t fitting = llvm::bit_floor<uint64_t>(perRow) * lanes;
  int64_t widest = std::min(fitting, transposes ? kMaxTransposedPanel : kLongestVector);
  if (transposes && hasLongLines())
    widest = std::min(widest, kMaxStreams);
  t.panel = std::clamp<int64_t>(llvm::PowerOf2Ceil(columns), lanes, widest);
  if (t.splats && !inPanels && (t.panel == lanes || hasLongLines()))
    transposeInRegisters(t);
  t.band = t.unit = t.lastPanel = t.panel;
  if (!transposes && !inPanels && (columns > t.panel || !areColumnsKnown)) {
    t.band = alignUp(kStreamedSums / rows, kLongestVector);
    if (areColumnsKnown)
      t.band = std::min(t.band, alignUp(columns, t.panel));
    auto wanted = static_cast<int64_t>(std::ceil(kWantedTasks / std::max(2.0, 2 * copies)));
    t.unit = alignUp(std::max(divideCeilSigned(columns, wanted), kShortestPiece), t.panel);
    if (!setting.isSplit && !setting.blockRows && t.unit < columns)
      t.readSlowdown = kSlowdownOfPieces;
  }

  auto k = static_cast<double>(depth);
  auto n = static_cast<double>(columns);
  t.tasks = copies * pieces(n, t.unit);
  double perStep = static_cast<double>(rows * wordSize) / 4;
  for (const VectorReading &reading : t.vectors)
    perStep += reading.cycles;
  perStep = std::max(perStep * static_cast<double>(t.panel) / kLanes,
                     stepCycles(1, lanes) / static_cast<double>(std::max<int64_t>(t.strands, 1)));
  double reading =
      t.packsSplats() ? packingCycles(t.splats->packing, static_cast<double>(rows) * k) : 0;
  t.cycles = copies * (pieces(n, t.panel) * (k * perStep + kTileCycles) +
                       pieces(n, t.band) * reading + resultCycles());
  return t;
}

Tiling chooseFor(const Body &body, const Schedule &schedule, const ProductSetting &setting,
                 int64_t middle) {
  // Sums that are narrower than a word are not transposed.
  bool maySwap = !schedule.middle.empty() && !setting.skips &&
                 byteWidth(body.nodes[body.reductions().front()].type) >= 4;
  SmallVector<Tiling, 4> candidates;
  for (bool isSwapped : {false, true}) {
    if (isSwapped && !maySwap)
      continue;
    Planner planner(body, schedule, setting, std::max<int64_t>(1, middle), isSwapped);
    std::optional<Tiling> streamed = planner.streamed();
    if (planner.hasPanels())
      return streamed ? *streamed : planner.prepacked();
    if (streamed)
      candidates.push_back(std::move(*streamed));
    if (planner.hasSplatSide())
      candidates.push_back(planner.packed());
  }
  return *llvm::min_element(candidates,
                            [](const Tiling &a, const Tiling &b) { return a.cycles < b.cycles; });
}

} // namespace

Tiling chooseTiling(const Body &body, const Schedule &schedule, const ProductSetting &setting) {
  return chooseFor(body, schedule, setting, body.extentOf(schedule.middle).estimate());
}

SmallVector<std::pair<Tiling, Size>, 1> chooseTilings(const Body &body, const Schedule &schedule,
                                                      const ProductSetting &setting) {
  Size middle = body.extentOf(schedule.middle);
  if (middle.isConstant())
    return {{chooseTiling(body, schedule, setting), 1}};
  // Each range takes the tiling of its longest loop. One that the loop cannot be so short for, as
  // if it is a multiple of 64, is left out.
  int64_t least = middle.estimate(SmallVector<int64_t>(middle.symbolCount(), 1));
  SmallVector<std::pair<Tiling, Size>, 1> tilings;
  Size longer = 0;
  for (int64_t most : {1024, 64, 4, 1}) {
    if (most < least && !tilings.empty())
      break;
    Tiling tiling = chooseFor(body, schedule, setting, most);
    auto shapeOf = [](const Tiling &t) {
      return std::tuple(t.form, t.isSwapped, t.tileRows, t.panel);
    };
    if (!tilings.empty() && shapeOf(tiling) == shapeOf(tilings.back().first))
      continue;
    if (!tilings.empty()) {
      tilings.back().second = exceeds(middle, most) - longer;
      longer = exceeds(middle, most);
    }
    tilings.emplace_back(std::move(tiling), 1 - longer);
  }
  return tilings;
}

} // namespace opweld::codegen::cpu
