#include "codegen/cpu/product/SplatSide.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/product/VectorSide.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

using Kind = SplatReading::Kind;

/// One vector more than is read, so that packed rows do not share cache sets.
int64_t packedPitch(const Tiling &tiling) { return tiling.stepsAtOnce() + kLanes; }

constexpr int64_t kUnrolledSteps = 4;
/// A burst of prefetches stalls the core, so a tile takes those of a few rows along with its steps.
constexpr int64_t kMaxPrefetchedLines = 3;

Pointer reserve(Emitter &e, const Tiling &tiling, const SplatReading &reading) {
  Type element = registerType(e.body.nodes[reading.packing.operand].type);
  if (reading.kind == Kind::Offsets)
    return e.scratch(tiling.chunk, e.b.getI64Type());
  return e.scratch(reading.kind == Kind::Packed
                       ? std::max(kGroupRows, tiling.groupRows()) * packedPitch(tiling)
                       : tiling.stepsAtOnce(),
                   element);
}

} // namespace

SplatSide::SplatSide(Emitter &e, const Tiling &tiling, const SplatReading &reading)
    : e(e), tiling(tiling), reading(reading), memory(reserve(e, tiling, reading)),
      tileRows(tiling.tileRows) {
  if (reading.kind != Kind::Runs || !e.body.nodes[reading.load].as<LoadNode>()->index.guard)
    return;
  Value zeros = emitConstant(e.b, e.b.getZeroAttr(memory.elementType()), kLanes);
  forRange(e.b, {0, tiling.stepsAtOnce()}, kLanes,
           [&](const Int &k) { (memory + k).store(zeros); });
}

void SplatSide::startChunk(const Span &chunk) {
  chunkBegin = chunk.range.begin;
  if (reading.kind != Kind::Offsets)
    return;
  auto addressAt = [&](const Int &step) {
    return e.addressOfLoad(reading.load, {{tiling.rowAxes, 0}, {chunk.axes, step}}).asInteger();
  };
  forRange(e.b, chunk.range, 1, [&](const Int &step) {
    (memory + (step - chunkBegin)).store((addressAt(step) - addressAt(0)).get(e.b));
  });
}

void SplatSide::startBlock(const Span &rows, const Span &steps, const Int &isRead) {
  group = rows;
  block = steps;
  if (reading.kind == Kind::Packed)
    ifPositive(e.b, isRead, [&] {
      pack(e, reading.packing, block, group, {memory, kLanes, packedPitch(tiling), kLanes});
    });
}

Int SplatSide::stride() {
  if (reading.kind == Kind::Packed)
    return 1;
  return e.size(e.body.nodes[reading.load].as<LoadNode>()->index.strideOf(reading.run.back()));
}

SmallVector<Pointer> SplatSide::startsOf(const Int &first, const Int &step) {
  bool isWhole = tileRows == tiling.tileRows && group.isMadeOf(e.body, tileRows);
  return llvm::map_to_vector(llvm::seq(tileRows), [&](int64_t k) {
    Int row = isWhole || k == 0 ? first + k : min(first + k, group.range.end - 1);
    if (reading.kind == Kind::Packed)
      return memory +
             ((row - group.range.begin) * packedPitch(tiling) + (step - block.range.begin));
    Emitter::Scope scope(e);
    e.enter(group.axes, row);
    e.enter(block.axes, step);
    Pointer start = e.addressOfLoad(reading.load);
    std::optional<NodeId> guard = e.body.nodes[reading.load].as<LoadNode>()->index.guard;
    return guard ? start.orElse(e.value(*guard), memory) : start;
  });
}

SmallVector<Pointer> SplatSide::elementsAt(const Int &first, const Int &step) {
  return llvm::map_to_vector(startsOf(first, block.range.begin), [&](const Pointer &start) {
    return start + (0 - block.range.begin) * stride() + step * stride();
  });
}

Values SplatSide::alongRun(const Int &first, const Range &run, bool unrolls,
                           ArrayRef<Pointer> ahead, ValueRange carried, Step step) {
  bool hasOffsets = reading.kind == Kind::Offsets;
  SmallVector<Pointer> starts = startsOf(first, hasOffsets ? 0 : run.begin);
  auto take = [&](const Int &k, ValueRange sums, int64_t member = 0) {
    Int offset = hasOffsets ? Int(e.b, (memory + (run.begin - chunkBegin) + k + member).load()) : 0;
    SmallVector<Pointer> elements = llvm::map_to_vector(starts, [&](const Pointer &start) {
      return hasOffsets ? (start.as(e.b.getI8Type()) + offset).as(start.elementType())
                        : start + k * stride() + member * stride();
    });
    return step(run.begin - block.range.begin, k, member, elements, sums);
  };
  Int length = run.end - run.begin;
  if (!unrolls)
    return forHotRange(e.b, {0, length}, 1, carried, take);
  Size extent = e.body.extentOf(reading.kind == Kind::Runs ? reading.run : block.axes);
  Int whole = extent.exactDiv(kUnrolledSteps) ? length : length - length % kUnrolledSteps;
  Values sums =
      forHotRange(e.b, {0, whole}, kUnrolledSteps, carried, [&](const Int &k, ValueRange before) {
        for (const Pointer &line : ahead)
          (line + k).prefetch(1);
        Values after(before);
        for (int64_t member = 0; member < kUnrolledSteps; ++member)
          after = take(k, after, member);
        return after;
      });
  return extent.exactDiv(kUnrolledSteps) ? sums : forHotRange(e.b, {whole, length}, 1, sums, take);
}

Values SplatSide::forSteps(const Int &first, int64_t rows, bool unrolls, ArrayRef<Pointer> ahead,
                           ValueRange carried, Step step) {
  tileRows = rows;
  if (reading.kind != Kind::Runs || reading.run == block.axes)
    return alongRun(first, block.range, unrolls, ahead, carried, step);
  Int length = e.extent(reading.run);
  Range numbers{block.range.begin / length, ceilDiv(block.range.end, length)};
  return forRange(e.b, numbers, 1, carried, [&](const Int &number, ValueRange before) {
    Range run{max(number * length, block.range.begin),
              min(number * length + length, block.range.end)};
    return alongRun(first, run, unrolls, {}, before, step);
  });
}

SmallVector<Pointer> SplatSide::prefetch(const Int &row, int64_t rows, const Int &step,
                                         const Int &number, int64_t shares) {
  std::optional<NodeId> main = mainLoadOf(e.body, reading.packing.operand);
  if (!main || !e.options.isLarge || tiling.rowAxes.empty())
    return {};
  const Index &index = e.body.nodes[*main].as<LoadNode>()->index;
  Size depth = e.body.extentOf(block.axes);
  int64_t steps = std::min(kProductsPerBlock, depth.isConstant() ? depth.constant() : INT64_MAX);
  auto isContiguous = [&](const AxisList &axes) {
    return !isScattered(e.body, index, axes) && index.strideOf(axes.back()) == 1;
  };
  bool isAlongDepth = isContiguous(block.axes);
  if (!isAlongDepth && (!isContiguous(tiling.rowAxes) || reading.kind != Kind::Packed))
    return {};
  int64_t lines = isAlongDepth ? rows : steps;
  int64_t share = llvm::divideCeilSigned(lines, shares);
  auto addressOf = [&](const Int &line) {
    return e.addressOfLoad(*main, {{tiling.rowAxes, isAlongDepth ? row + line : row},
                                   {block.axes, isAlongDepth ? step : step + line}});
  };
  if (isAlongDepth && share <= kMaxPrefetchedLines)
    return llvm::map_to_vector(llvm::seq(share), [&](int64_t line) {
      return addressOf(min(number * share + line, lines - 1));
    });
  forRange(e.b, {number * share, min(number * share + share, lines)}, 1, [&](const Int &line) {
    addressOf(line).prefetch(isAlongDepth ? steps : rows + kLanes);
  });
  return {};
}

} // namespace opweld::codegen::cpu
