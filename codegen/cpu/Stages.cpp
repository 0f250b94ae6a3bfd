#include "codegen/cpu/Stages.h"

#include "codegen/cpu/Scheduler.h"
#include "codegen/cpu/product/Tiling.h"
#include "ir/kernel/Traffic.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Each block reads the products' other operands again, so it has as many rows as its handovers
/// allow: within the core's own cache if that holds enough, and else within its share of the next.
constexpr int64_t kMaxBlockRows = 5 * kGroupRows;
constexpr int64_t kEnoughRows = 2 * kGroupRows;
constexpr int64_t kOwnCacheBytes = 384 << 10;
constexpr int64_t kSharedCacheBytes = 4 << 20;
/// Fewer rows would wait for those operands, so only very long ones get fewer.
constexpr int64_t kFewestGoodRows = 64;
constexpr int64_t kMaxHandoverBytes = 16 << 20;
/// From here on, products that are apart give work to a second thread.
constexpr int64_t kSharedBytes = 128 << 10;
/// With fewer, products do better apart, where threads can share their columns too.
constexpr int64_t kTasksForEvenShares = 32;

/// The time of the thread with the most tasks of `unit` rows, over that of an even share.
double imbalanceOf(const SharedRows &rows, int64_t unit) {
  double length = std::max(1.0, estimate(rows.rowsPerBatch));
  double batches = std::max(1.0, estimate(rows.batches));
  double perBatch = std::ceil(length / static_cast<double>(unit));
  double most = std::ceil(batches * perBatch / kUsefulThreads);
  double size = batches > 1 ? length / perBatch : std::min(length, static_cast<double>(unit));
  return most * size * kUsefulThreads / (batches * length);
}

/// Tasks should divide evenly among threads, and the last few of each are blocks of their own.
int64_t rowsPerTask(const SharedRows &rows) {
  constexpr std::array<int64_t, 6> kUnits{48, 64, 80, 96, 32, 16};
  auto slowdown = [&](int64_t unit) {
    return imbalanceOf(rows, unit) * (unit < kGroupRows ? 1 + 4 / static_cast<double>(unit) : 1);
  };
  return *llvm::min_element(kUnits,
                            [&](int64_t a, int64_t b) { return slowdown(a) < slowdown(b); });
}

/// Where the handovers of one block lie.
struct Handovers {
  struct Place {
    /// The elements of a row, and how far apart the rows are.
    Size length, pitch;
    /// The bytes of each row that lie before this handover's.
    Size offset;
  };

  Handovers(ArrayRef<Stage> stages, const SharedRows &rows, ArrayRef<Value> stored);
  /// A multiple of `kLanes`.
  Size maxBlockRows() const;
  int64_t typicalRows(const SharedRows &rows) const;

  llvm::MapVector<Value, Place> places;
  Size rowBytes;
};

Handovers::Handovers(ArrayRef<Stage> stages, const SharedRows &rows, ArrayRef<Value> stored) {
  DenseMap<Value, const Stage *> lastReaders;
  for (const Stage &stage : stages)
    for (Value input : stage.body.inputs)
      lastReaders[input] = &stage;
  for (const Stage &stage : stages)
    for (auto [number, result] : llvm::enumerate(stage.results)) {
      if (llvm::is_contained(stored, result))
        continue;
      Size length = elementCount(result).exactDiv(rows.count()).value_or(elementCount(result));
      // A stage may overwrite what it is the last to read, as a softmax does its scores.
      auto isFree = [&](Value input) {
        return places.contains(input) && lastReaders.lookup(input) == &stage &&
               byteWidth(elementOf(input)) == byteWidth(elementOf(result)) &&
               places[input].length == length && loadsWhereItStores(stage.body, number, input);
      };
      if (const auto *free = llvm::find_if(stage.body.inputs, isFree);
          free != stage.body.inputs.end()) {
        places.insert({result, places.lookup(*free)});
        lastReaders.erase(*free);
        continue;
      }
      // Rows start on cache lines, and an odd number of them apart, to spread over the cache's
      // sets.
      int64_t line = kCacheLine / byteWidth(elementOf(result));
      Size pitch = floorDiv(ceilDiv(length, line), 2) * (2 * line) + line;
      places.insert({result, {length, pitch, rowBytes}});
      rowBytes += pitch * byteWidth(elementOf(result));
    }
}

Size Handovers::maxBlockRows() const {
  auto within = [&](int64_t bytes) { return floorDiv(bytes / kLanes, max(rowBytes, 1)) * kLanes; };
  Size isLong = exceeds(rowBytes, kOwnCacheBytes / kEnoughRows);
  Size cached = min(max(within(kOwnCacheBytes), isLong * within(kSharedCacheBytes)), kMaxBlockRows);
  return max(cached, max(min(within(kMaxHandoverBytes), kFewestGoodRows), kLanes));
}

/// The last tasks of each thread are taken in ever shorter runs.
int64_t Handovers::typicalRows(const SharedRows &rows) const {
  constexpr int64_t kRuns = 8;
  Size run = max(alignUp(floorDiv(rows.count(), kRuns), rowsPerTask(rows)), rowsPerTask(rows));
  return std::max<int64_t>(kLanes, min(run, maxBlockRows()).estimate());
}

Size tasksOf(const SharedRows &rows) {
  return rows.batches * ceilDiv(rows.rowsPerBatch, rowsPerTask(rows));
}

/// Each block reads the matrices of its batch again, from memory if they are large.
Size rereadBytes(ArrayRef<Stage> stages, const SharedRows &rows, int64_t blockRows) {
  Size ofBatch;
  for (const auto &[scheduler, body, schedule, results] : stages)
    for (const Node &node : body.nodes)
      if (node.as<LoadNode>() && !schedule.depth.empty() && !(node.axes & setOf(schedule.middle)))
        ofBatch += body.extentOf(node.axes & ~setOf(schedule.outer)) * byteWidth(node.type);
  if (ofBatch.estimate() <= 2 * kSharedCacheBytes)
    return 0;
  return ofBatch * rows.batches * (ceilDiv(rows.rowsPerBatch, blockRows) - 1);
}

/// The stage with the rows of its handovers `pitch` apart.
Stage withPitches(Stage stage, const AxisList &rows, const Handovers &handovers) {
  auto widen = [&](Index &index, Value tensor) {
    if (const auto *found = handovers.places.find(tensor); found != handovers.places.end())
      index.add(Index::rowMajor(rows, stage.body.extents),
                found->second.pitch - found->second.length);
  };
  for (Node &node : stage.body.nodes)
    if (auto *load = std::get_if<LoadNode>(&node.op))
      widen(load->index, stage.body.inputs[load->input]);
  for (auto [store, result] : llvm::zip(stage.body.stores, stage.results))
    widen(store.index, result);
  return stage;
}

/// Results are checked for a mask if a later stage takes maxima, as a softmax does. The products
/// after that stage are checked for zeros.
SmallVector<Skipping> planSkipping(ArrayRef<Stage> stages) {
  auto takesMaxima = [](const Stage &stage) {
    return llvm::any_of(stage.body.reductions(), [&](NodeId id) {
      return stage.body.nodes[id].as<ReduceNode>()->kind == ReduceKind::Max;
    });
  };
  SmallVector<Skipping> skipping(stages.size());
  bool isMasked = false;
  for (auto [number, stage] : llvm::enumerate(stages)) {
    if (stage.body.kind() != BodyKind::Contraction)
      continue;
    if (number + 1 < stages.size() && takesMaxima(stages[number + 1]) &&
        mayMaskResults(stage.body, stage.schedule))
      skipping[number] = Skipping::MaskedResults;
    else if (isMasked && isa<FloatType>(stage.body.nodes[stage.body.reductions().front()].type))
      skipping[number] = Skipping::ZeroRows;
    isMasked = skipping[number] == Skipping::MaskedResults;
  }
  return skipping;
}

} // namespace

llvm::Expected<double> nanosecondsOfStages(ArrayRef<Stage> stages, const SharedRows &rows,
                                           ArrayRef<Value> stored) {
  Traffic traffic(stages, stored);
  Size tasks = tasksOf(rows);
  SmallVector<int64_t> ones(std::max(tasks.symbolCount(), traffic.read.symbolCount()), 1);
  bool isFew =
      tasks.isConstant() ? tasks == 1 : static_cast<double>(tasks.estimate(ones)) < kUsefulThreads;
  if (isFew && traffic.read.estimate(ones) > kSharedBytes)
    return llvm::createStringError("a call with few rows would read the operands on one thread");
  if (!tasks.isConstant() && tasks.estimate(ones) < kTasksForEvenShares &&
      traffic.read.estimate(SmallVector<int64_t>(ones.size(), 0)) > kSharedBytes)
    return llvm::createStringError("a call with few rows would share the weights out unevenly");

  int64_t blockRows = Handovers(stages, rows, stored).typicalRows(rows);
  double instructions = 0;
  for (const Stage &stage : stages)
    instructions += schedulerOf(stage).stageInstructions(stage.body, stage.schedule, blockRows);
  double read = estimate(traffic.read + rereadBytes(stages, rows, blockRows));
  double time =
      nanosecondsFor(read, instructions) + nanosecondsFor(2 * estimate(traffic.written), 0);
  return kLaunchNanoseconds + inTasks(time, kUsefulThreads / imbalanceOf(rows, rowsPerTask(rows)));
}

Size emitStages(KernelFunction &function, const Kernel &kernel, const CodeOptions &options) {
  VectorBuilder &b = function.b;
  const SharedRows &rows = kernel.rows;
  Handovers handovers(kernel.stages, rows, kernel.stored);
  Size capacity = min(handovers.maxBlockRows(), rows.rowsPerBatch);
  Pointer memory = function.scratch(capacity * handovers.rowBytes, b.getI8Type());
  // Row `first` of a handover is the first in its memory.
  auto startOf = [&](Value tensor, const Int &first) {
    if (const auto *found = handovers.places.find(tensor); found != handovers.places.end()) {
      const auto &[length, pitch, offset] = found->second;
      return memory + (function.size(capacity * offset) -
                       first * function.size(pitch * byteWidth(elementOf(tensor))));
    }
    auto buffers = llvm::to_vector(llvm::concat<const Value>(kernel.inputs, kernel.stored));
    return function.buffer(llvm::find(buffers, tensor) - buffers.begin(), b.getI8Type());
  };
  bool isWholeBatch = (kLanes - rows.rowsPerBatch).isNonNegative();
  auto emitBlock = [&](const Range &range) {
    for (auto [planned, axes, skipping] :
         llvm::zip(kernel.stages, rows.axes, planSkipping(kernel.stages))) {
      Stage stage = withPitches(planned, axes, handovers);
      Emitter e(function, stage, options);
      for (auto [number, tensor] :
           llvm::enumerate(llvm::concat<Value>(stage.body.inputs, stage.results)))
        e.bind(number, startOf(tensor, range.begin));
      RowBlock block{axes,    range, rows.rowsPerBatch, isWholeBatch, handovers.typicalRows(rows),
                     skipping};
      function.withOwnScratch([&] { schedulerOf(stage).emitStage(e, block); });
    }
  };
  return function.forTaskRuns(
      rows.batches, rows.rowsPerBatch, rowsPerTask(rows), [&](const Int &batch, const Range &run) {
        Int first = batch * function.size(rows.rowsPerBatch) + run.begin;
        Int length = run.end - run.begin;
        Int count = ceilDiv(length, function.size(handovers.maxBlockRows()));
        Int even = ceilDiv(ceilDiv(length, count), kLanes) * kLanes;
        forRange(b, {0, ceilDiv(length, even)}, 1, [&](const Int &number) {
          Range block = Range::piece(number, even, length);
          emitBlock({first + block.begin, first + block.end});
        });
      });
}

} // namespace opweld::codegen::cpu
