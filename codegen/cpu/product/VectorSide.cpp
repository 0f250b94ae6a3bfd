#include "codegen/cpu/product/VectorSide.h"

#include "codegen/common/Elementwise.h"
#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/PartVectors.h"
#include "codegen/cpu/TileTranspose.h"

#include <numeric>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// The words of each line in a window.
constexpr int64_t kWindowWords = 64;
/// Two strands may take twice as many. A window that starts within an element's repeats has one
/// more, and vectors may overrun.
constexpr int64_t kTileWords = 2 * kWindowWords + 2 * kLanes;
constexpr int64_t kMinUnrolling = 4, kMaxUnrolling = 8;
/// How far along its line a word is prefetched.
#define kWordsAhead knob("AHEAD", 128)
/// The steps that a pack along the lanes looks ahead.
constexpr int64_t kStepsAhead = 4;

Type wordType(mlir::Builder &b, Type element) {
  return wordBytes(element) == 8 ? b.getF64Type() : b.getF32Type();
}

/// How much of each line is transposed together. More lines than a set of the first cache holds
/// must each be read in one go.
int64_t wordsAtOnce(const Emitter &e, Type word) {
  bool areMany = e.b.set->registerBytes / byteWidth(word) == kLanes;
  return (areMany ? kCacheLine : kShuffleBytes) / byteWidth(word);
}

} // namespace

void transposeCacheLines(Emitter &e, const Pointer &from, const Int &fromBytes, const Pointer &to,
                         const Int &toStride) {
  Type word = wordType(e.b, from.elementType());
  int64_t count = e.b.set->registerBytes / byteWidth(word);
  SmallVector<Pointer> lines = llvm::map_to_vector(llvm::seq(count), [&](int64_t line) {
    return (from.as(e.b.getI8Type()) + fromBytes * line).as(word);
  });
  int64_t width = wordsAtOnce(e, word);
  for (int64_t first = 0; first < kCacheLine / byteWidth(word); first += width)
    for (auto [k, vector] : llvm::enumerate(transposeBlock(e, lines, first, width)))
      (to.as(word) + toStride * (first + static_cast<int64_t>(k))).store(vector);
}

VectorSide::VectorSide(Emitter &e, ArrayRef<VectorReading> readings, Span lanes, bool isWhole,
                       int64_t width, Span steps, int64_t strands)
    : e(e), lanes(std::move(lanes)), steps(std::move(steps)), isWhole(isWhole), width(width), strands(strands) {
  for (const VectorReading &reading : readings) {
    operands.push_back(reading.operand);
    for (const VectorReading::Transposed &value : reading.transposed) {
      if (llvm::any_of(tiles, [&](const Tile &tile) { return tile.id == value.id; }))
        continue;
      Type element = storageType(e.body.nodes[value.id].type);
      // A narrow element is loaded as the top of a word that starts before it.
      Pointer words = e.scratch(kLanes + kTileWords * width, wordType(e.b, element)) + kLanes;
      tiles.push_back({value, &reading.runs, element, words});
    }
  }
}

/// Steps that share a word are emitted together, so that each one's place in it is a constant.
int64_t VectorSide::unrolling() const {
  for (int64_t count = kMaxUnrolling; count > 1; count /= 2) {
    auto isNeeded = [&](const Tile &tile) {
      return tile.stepsPerWord() == count || (count == kMinUnrolling && e.options.isLarge);
    };
    auto suits = [&](const Tile &tile) {
      return count % tile.repeats == 0 || tile.repeats % count == 0;
    };
    if (llvm::any_of(tiles, isNeeded) && llvm::all_of(tiles, suits) &&
        steps.granule % count == 0 && e.body.extentOf(steps.axes).exactDiv(count))
      return count;
  }
  return 1;
}

Pointer VectorSide::addressOf(const Tile &tile, const Int &lane, const Int &step) {
  return e.addressOfLoad(tile.id, {{lanes.axes, lane}, {steps.axes, step}});
}

/// 0 if the lines do not lie evenly, or are not in memory.
Int VectorSide::lineBytes(const Tile &tile) {
  if (!tile.isRaw)
    return 0;
  SmallVector<Digit, 2> digits =
      digitsOf(e.body, e.body.nodes[tile.id].as<LoadNode>()->index, lanes.axes);
  return digits.size() == 1 ? e.size(digits.front().stride * byteWidth(tile.element)) : 0;
}

int64_t VectorSide::stepsPerWindow(const Tile &tile) const {
  return std::max(kWindowWords * tile.stepsPerWord(), (strands - 1) * 2 * kProductsPerBlock);
}

Range VectorSide::windowAround(const Tile &tile, const Int &step) const {
  int64_t length = stepsPerWindow(tile);
  return steps.part(step - (step - steps.range.begin) % length, length).range;
}

/// The first line of a later window. After the last steps come the next lanes.
Pointer VectorSide::lookAhead(const Tile &tile, const Range &window) {
  Int distance =
      window.begin - steps.range.begin + kWordsAhead * tile.stepsPerWord();
  return addressOf(tile, lanes.range.begin + distance / steps.length() * width,
                   steps.range.begin + distance % steps.length())
      .as(e.b.getI8Type());
}

/// Lays out the window for a register's worth of lanes, of which those past the end repeat the last.
void VectorSide::stage(const Tile &tile, const Int &firstLane, const Range &window,
                       const Pointer &to) {
  int64_t count = e.b.set->registerBytes / wordBytes(tile.element);
  forRange(e.b, {0, count}, 1, [&](const Int &line) {
    Int lane = min(firstLane + line, lanes.range.end - 1);
    Pointer place = to + line * (kTileWords * tile.elementsPerWord());
    Emitter::Scope scope(e);
    if (!tile.isRaw) {
      e.enter(lanes.axes, lane);
      e.hoist(tile.id);
      Span span{steps.axes, window, std::gcd(steps.granule, kWindowWords)};
      return forRunVectors(e, span, *tile.runs, [&](const Int &position) {
        (place + position).store(emitEncode(e.b, e.vector(tile.id), e.body.nodes[tile.id].type));
      });
    }
    Pointer from = addressOf(tile, lane, window.begin);
    Int elements = ceilDiv(window.end, tile.repeats) - window.begin / tile.repeats;
    e.b.lanes = kLanes;
    forRange(e.b, {0, elements}, kLanes, [&](const Int &first) {
      (place + first).store(loadFirstLanes(e.b, from + first, min(elements - first, kLanes)));
    });
  });
}

void VectorSide::transpose(const Tile &tile, const Range &window, const Pointer &to,
                           const Int &stride) {
  int64_t word = wordBytes(tile.element);
  int64_t count = e.b.set->registerBytes / word;
  Int bytes = (ceilDiv(window.end, tile.repeats) - window.begin / tile.repeats) *
              byteWidth(tile.element);
  Size extent = e.body.extentOf(steps.axes);
  int64_t stepsPerLine = kCacheLine / word * tile.stepsPerWord();
  bool hasWholeLines = steps.granule % stepsPerLine == 0 && extent.exactDiv(stepsPerLine);
  Int inTensor = lineBytes(tile);
  Pointer staged = e.scratch(count * kTileWords * tile.elementsPerWord(), tile.element);
  std::optional<Pointer> ahead;
  if (e.options.isLarge && !inTensor.is(0))
    ahead = lookAhead(tile, window);

  forRange(e.b, {0, width}, count, [&](const Int &group) {
    Int first = lanes.range.begin + group;
    Int missing = (isWhole ? 0 : max(first + count - lanes.range.end, 0)) +
                  (hasWholeLines ? 0 : bytes % kCacheLine);
    Int isStaged = inTensor.is(0) ? 1 : min(missing, 1);
    ifPositive(e.b, isStaged, [&] { stage(tile, first, window, staged); });
    Pointer from = isStaged.is(1) ? staged : addressOf(tile, first, window.begin);
    if (!isStaged.known())
      from = staged.orElse((Lanes(e.b, isStaged.get(e.b)) != 0).value(), from);
    Int apart = inTensor + isStaged * (kTileWords * word - inTensor);
    forRange(e.b, {0, bytes}, kCacheLine, [&](const Int &offset) {
      for (int64_t line = 0; ahead && line < count; ++line)
        (*ahead + ((group + line) * inTensor + offset)).prefetch(1);
      transposeCacheLines(e, from + offset / byteWidth(tile.element), apart,
                          to + (offset / word * stride + group), stride);
    });
  });
}

/// The vector for step `group`·`unrolling()` + `member`, in a window that starts at step `first`.
Value VectorSide::load(const Tile &tile, const Int &group, int64_t member, const Int &first) {
  int64_t count = unrolling();
  int64_t perWord = tile.elementsPerWord();
  Int word;
  Int place;
  if (count % tile.stepsPerWord() == 0) {
    word = (group - first / count) * (count / tile.stepsPerWord()) + member / tile.stepsPerWord();
    place = member / tile.repeats % perWord;
  } else {
    Int element = group * count / tile.repeats - first / tile.repeats + member / tile.repeats;
    word = element / perWord;
    place = element % perWord;
  }
  Type type = e.body.nodes[tile.id].type;
  Pointer words = (tile.words + word * width).as(tile.element);
  if (perWord == 1)
    return emitDecode(e.b, words.loadVector(), type);
  unsigned bits = tile.element.getIntOrFloatBitWidth();
  Lanes top(e.b, (words + (place - (perWord - 1))).as(e.b.getI32Type()).loadVector());
  Value narrow = (top.asUnsigned(!type.isSignlessInteger()) >> (32 - bits)).toInteger(bits).value();
  return emitDecode(e.b, LLVM::BitcastOp::create(e.b, e.b.vectorOf(tile.element), narrow), type);
}

void VectorSide::enterLanes() {
  e.b.lanes = width;
  e.setLaneAxes(lanes.axes);
  e.enterVector(lanes.range.begin, isWhole ? std::nullopt : std::optional(lanes.length()));
  if (llvm::all_of(tiles, [](const Tile &tile) { return tile.isRaw; }))
    e.hoist(operands);
}

/// `ofTiles` has the value of each tile.
Values VectorSide::vectorsAt(const Int &step, ValueRange ofTiles) {
  Emitter::Scope scope(e);
  e.enter(steps.axes, step);
  for (auto [tile, value] : llvm::zip(tiles, ofTiles))
    e.define(tile.id, value);
  return llvm::map_to_vector(operands, [&](NodeId id) { return e.vector(id); });
}

/// All strands of `part` lie within one window of each tile.
Values VectorSide::readWindows(const Range &part, ValueRange carried, Step step) {
  SmallVector<Int, 2> firsts;
  for (const Tile &tile : tiles) {
    Range window = windowAround(tile, part.begin);
    firsts.push_back(window.begin);
    ifPositive(e.b, 1 - (part.begin - window.begin), [&] { transpose(tile, window, tile.words, width); });
  }

  Emitter::Scope scope(e);
  enterLanes();
  int64_t count = unrolling();
  Range groups{part.begin / count, part.end / count};
  return forHotRange(e.b, groups, 1, carried, [&](const Int &first, ValueRange before) {
    Values values(before);
    for (int64_t member = 0; member < count; ++member)
      for (int64_t strand = 0; strand < strands; ++strand) {
        Int group = first + strand * kProductsPerBlock / count;
        Values ofTiles;
        for (auto [tile, start] : llvm::zip(tiles, firsts))
          ofTiles.push_back(load(tile, group, member, start));
        Int counter = group * count + member;
        values = step(counter, strand, vectorsAt(counter, ofTiles), values);
      }
    return values;
  });
}

/// Whole cache lines of words, for one register of lanes, need no tile.
Values VectorSide::readInRegisters(const Range &part, ValueRange carried, Step step) {
  const Tile &tile = tiles.front();
  int64_t perLine = kCacheLine / byteWidth(tile.element);
  SmallVector<Pointer> lines = llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
    Int counter = lanes.range.begin + lane;
    return addressOf(tile, isWhole ? counter : min(counter, lanes.range.end - 1), 0);
  });
  Int toNextLanes = width * lineBytes(tile) / byteWidth(tile.element) - steps.length();
  Emitter::Scope scope(e);
  enterLanes();
  return forHotRange(e.b, part, perLine, carried, [&](const Int &first, ValueRange before) {
    Int later = first + kWordsAhead;
    later = later + min(max(later + 1 - steps.range.end, 0), 1) * toNextLanes;
    for (const Pointer &line : e.options.isLarge ? lines : ArrayRef<Pointer>())
      (line + later).prefetch(1);
    Values values(before);
    int64_t piece = wordsAtOnce(e, tile.element);
    for (int64_t done = 0; done < perLine; done += piece)
      for (auto [k, vector] : llvm::enumerate(transposeBlock(e, lines, first + done, piece))) {
        Int counter = first + (done + static_cast<int64_t>(k));
        values = step(counter, 0, vectorsAt(counter, vector), values);
      }
    return values;
  });
}

Values VectorSide::read(const Range &part, ValueRange carried, Step step) {
  if (tiles.empty())
    return readWindows(part, carried, step);
  const Tile &only = tiles.front();
  if (tiles.size() == 1 && only.isRaw && only.stepsPerWord() == 1 &&
      width * byteWidth(only.element) == e.b.set->registerBytes) {
    int64_t perLine = kCacheLine / byteWidth(only.element);
    bool isExact = steps.granule % perLine == 0 && e.body.extentOf(steps.axes).exactDiv(perLine);
    Int rest = isExact ? 0 : (part.end - part.begin) % perLine;
    Values values = readInRegisters({part.begin, part.end - rest}, carried, step);
    return ifPositive(e.b, rest, values, [&] {
      Span all = std::exchange(steps, Span{steps.axes, {part.end - rest, part.end}});
      Values last = readWindows(steps.range, values, step);
      steps = all;
      return last;
    });
  }
  int64_t length = kProductsPerBlock;
  for (const Tile &tile : tiles)
    length = std::gcd(length, stepsPerWindow(tile));
  return forRange(e.b, part, length, carried, [&](const Int &first, ValueRange before) {
    return readWindows(Span{{}, part}.part(first, length).range, before, step);
  });
}

void VectorSide::copyTo(const Pointer &to, const Int &stride) {
  if (tiles.size() == 1 && tiles.front().id == operands.front() &&
      tiles.front().stepsPerWord() == 1)
    return forRange(e.b, steps.range, kWindowWords, [&](const Int &first) {
      transpose(tiles.front(), steps.part(first, kWindowWords).range,
                to + (first - steps.range.begin) * stride, stride);
    });
  read(steps.range, {}, [&](const Int &step, int64_t, ValueRange vectors, ValueRange) {
    (to + (step - steps.range.begin) * stride).store(vectors.front());
    return Values();
  });
}

void pack(Emitter &e, const VectorReading &reading, const Span &lanes, const Span &steps,
          const PackedLayout &to) {
  if (!reading.transposed.empty()) {
    bool isWhole =
        lanes.granule % to.width == 0 && e.body.extentOf(lanes.axes).exactDiv(to.width).has_value();
    return forRange(e.b, lanes.range, to.width, [&](const Int &first) {
      VectorSide(e, reading, lanes.part(first, to.width), isWhole, to.width, steps)
          .copyTo(to.at(0, first - lanes.range.begin), to.stepStride);
    });
  }
  std::optional<NodeId> main = mainLoadOf(e.body, reading.operand);
  bool prefetches = main && e.options.isLarge && !steps.axes.empty() && !lanes.axes.empty() &&
                    !isScattered(e.body, e.body.nodes[*main].as<LoadNode>()->index, lanes.axes);
  forRange(e.b, steps.range, 1, [&](const Int &step) {
    Emitter::Scope scope(e);
    std::optional<Pointer> ahead;
    if (prefetches)
      ahead = e.addressOfLoad(*main,
                              {{steps.axes, step + kStepsAhead}, {lanes.axes, lanes.range.begin}});
    e.enter(steps.axes, step);
    e.hoist(reading.operand);
    auto store = [&](const Int &lane) {
      if (ahead)
        (*ahead + lane).prefetch(1);
      to.at(step - steps.range.begin, lane).store(e.vector(reading.operand));
    };
    forRunVectors(e, lanes, reading.runs, store, std::min(to.width, kLanes));
  });
}

} // namespace opweld::codegen::cpu
