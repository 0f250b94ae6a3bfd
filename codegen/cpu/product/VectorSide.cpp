#include "codegen/cpu/product/VectorSide.h"

#include "codegen/common/Elementwise.h"
#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/transpose/Transposition.h"
#include "codegen/cpu/vectors/PartVectors.h"
#include "codegen/cpu/vectors/Shuffles.h"

#include <numeric>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// A window that starts within an element's repeats has one more, and vectors may overrun.
constexpr int64_t kTileWords = kWindowWords + 2 * kLanes;
constexpr int64_t kMinUnrolling = 4, kMaxUnrolling = 8;
/// How far along its line a word is prefetched.
constexpr int64_t kWordsAhead = 128;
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
  forRange(e.b, {0, kCacheLine / byteWidth(word)}, width, [&](const Int &first) {
    for (auto [k, vector] : llvm::enumerate(transposeBlock(e, lines, first, width)))
      (to.as(word) + toStride * first + toStride * static_cast<int64_t>(k)).store(vector);
  });
}

VectorSide::VectorSide(Emitter &e, ArrayRef<VectorReading> readings, Span lanes, bool isWhole,
                       int64_t width, Span steps)
    : e(e), lanes(std::move(lanes)), steps(std::move(steps)), isWhole(isWhole), width(width) {
  for (const VectorReading &reading : readings) {
    operands.push_back(reading.operand);
    for (const PanelLoad &load : reading.panels)
      panels.emplace_back(e, load, Loop{this->lanes.axes, this->lanes.range.begin}, width,
                          this->steps.axes);
    for (const VectorReading::Transposed &value : reading.transposed) {
      if (llvm::any_of(tiles, [&](const Tile &tile) { return tile.id == value.id; }))
        continue;
      Type element = storageType(e.body.nodes[value.id].type);
      tiles.push_back(
          {value, &reading.runs, element, e.scratch(kTileWords * width, wordType(e.b, element))});
    }
  }
}

/// Steps that share a word are emitted together, so that each one's place in it is a constant.
int64_t VectorSide::unrolling() const {
  for (int64_t count = kMaxUnrolling; count > 1; count /= 2) {
    auto isNeeded = [&](const Tile &tile) { return tile.stepsPerWord() == count; };
    bool pays = count == kMinUnrolling && (e.options.isLarge || !panels.empty());
    if ((pays || llvm::any_of(tiles, isNeeded)) && steps.isMadeOf(e.body, count))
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

Range VectorSide::windowAround(const Tile &tile, const Int &step) const {
  int64_t length = tile.stepsPerWindow();
  return steps.part(step - (step - steps.range.begin) % length, length).range;
}

/// The first line of a later window. After the last steps come the next lanes.
Pointer VectorSide::lookAhead(const Tile &tile, const Range &window) {
  Int distance = window.begin - steps.range.begin + kWordsAhead * tile.stepsPerWord();
  return addressOf(tile, lanes.range.begin + distance / steps.length() * width,
                   steps.range.begin + distance % steps.length())
      .as(e.b.getI8Type());
}

/// Lays out the window for a register's worth of lanes, of which those past the end repeat the
/// last.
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
  Int bytes =
      (ceilDiv(window.end, tile.repeats) - window.begin / tile.repeats) * byteWidth(tile.element);
  int64_t stepsPerLine = kCacheLine / word * tile.stepsPerWord();
  bool hasWholeLines = steps.isMadeOf(e.body, stepsPerLine);
  Int inTensor = lineBytes(tile);
  Pointer staged = e.scratch(count * kTileWords * tile.elementsPerWord(), tile.element);
  std::optional<Pointer> ahead;
  if (e.options.isLarge && !inTensor.is(0))
    ahead = lookAhead(tile, window);

  forRange(e.b, {0, width}, count, [&](const Int &group) {
    Int first = lanes.range.begin + group;
    // A panel of wide sums may have fewer lanes than a register has narrow words. The vectors then
    // overlap in the tile, and each overwrites the spare lanes of the one before.
    Int missing = isWhole && width % count == 0 ? 0 : max(first + count - lanes.range.end, 0);
    // The rest of a last cache line can be read if further lines follow it in the tensor.
    Int following = (e.extent(lanes.axes) - first - count) * inTensor;
    if (!hasWholeLines)
      missing = missing + bytes % kCacheLine * max(kCacheLine - following, 0);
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

/// Element `place` of each of `words`.
Value VectorSide::widen(const Tile &tile, Value words, const Int &place) {
  Type type = e.body.nodes[tile.id].type;
  // Halves are converted from packed lanes, and all else in the lanes of its words.
  if (std::optional<int64_t> half = place.known(); half && type.isF16()) {
    Value both = LLVM::BitcastOp::create(e.b, VectorType::get(2 * width, type), words);
    Value sorted = shuffle(e.b, both, both, 2 * width,
                           [&](int64_t lane) { return lane % width * 2 + lane / width; });
    return someLanes(e.b, emitDecode(e.b, sorted, type), *half * width, width);
  }
  if (tile.elementsPerWord() > 1) {
    int64_t bits = tile.element.getIntOrFloatBitWidth();
    Lanes all = Lanes(e.b, words).bits().asUnsigned(!type.isSignlessInteger());
    Lanes top = all << all.with(splat(e.b, 32 - bits - place * bits, e.b.getI32Type()));
    words = (top >> (32 - bits)).toInteger(bits).value();
  }
  return emitDecode(e.b, LLVM::BitcastOp::create(e.b, e.b.vectorOf(tile.element), words), type);
}

/// The vector for step `base` + `member`, in a window that starts at step `first`. `base` is a
/// multiple of `count`, and lies a multiple of it into the window.
Value VectorSide::load(const Tile &tile, const Int &base, int64_t count, int64_t member,
                       const Int &first) {
  int64_t perWord = tile.elementsPerWord();
  auto wordsAt = [&](const Int &word) { return (tile.words + word * width).loadVector(); };
  if (count % tile.stepsPerWord() == 0)
    return widen(tile, wordsAt((base - first) / tile.stepsPerWord() + member / tile.stepsPerWord()),
                 member / tile.repeats % perWord);
  // Members that surely share an element ask for it in the same way.
  int64_t shared = std::gcd(count, tile.repeats);
  Int element = (base + member / shared * shared) / tile.repeats - first / tile.repeats;
  return widen(tile, wordsAt(element / perWord), element % perWord);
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

/// Fills the tile if a window starts at `step`, and returns the start of the one that holds it.
Int VectorSide::advance(const Tile &tile, const Int &step) {
  Range window = windowAround(tile, step);
  ifPositive(e.b, 1 - (step - window.begin), [&] { transpose(tile, window, tile.words, width); });
  return window.begin;
}

/// `part` lies within one window of each tile.
Values VectorSide::readWindows(const Range &part, ValueRange carried, Step step) {
  auto firsts =
      llvm::map_to_vector(tiles, [&](const Tile &tile) { return advance(tile, part.begin); });
  Emitter::Scope scope(e);
  enterLanes();
  int64_t count = unrolling();
  Range groups{part.begin / count, part.end / count};
  return forHotRange(e.b, groups, 1, carried, [&](const Int &group, ValueRange before) {
    Values values(before);
    for (int64_t member = 0; member < count; ++member) {
      // Zen 3 follows these streams best by itself: with prefetches they are up to a sixth slower.
      for (const PanelReader &panel : panels)
        e.define(panel.load.id,
                 panel.vectorsAt(panel.offsetOf(group * count, count, member), width).front());
      Values ofTiles;
      for (auto [tile, first] : llvm::zip(tiles, firsts))
        ofTiles.push_back(load(tile, group * count, count, member, first));
      Int counter = group * count + member;
      values = step(counter, 0, vectorsAt(counter, ofTiles), values);
    }
    return values;
  });
}

Values VectorSide::read(const Range &part, ValueRange carried, Step step) {
  if (tiles.empty())
    return readWindows(part, carried, step);
  int64_t length = kProductsPerBlock;
  for (const Tile &tile : tiles)
    length = std::gcd(length, tile.stepsPerWindow());
  return forRange(e.b, part, length, carried, [&](const Int &first, ValueRange before) {
    return readWindows(Span{{}, part}.part(first, length).range, before, step);
  });
}

Values VectorSide::readStrands(ArrayRef<Int> starts, const Int &length, ValueRange carried,
                               Step step) {
  const Tile &main =
      *llvm::min_element(tiles, [](const Tile &a, const Tile &b) { return a.repeats < b.repeats; });
  auto firsts = llvm::map_to_vector(
      tiles, [&](const Tile &tile) { return &tile == &main ? 0 : advance(tile, starts.front()); });
  Type word = wordType(e.b, main.element);
  SmallVector<Pointer> lines = llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
    Int counter = lanes.range.begin + lane;
    return addressOf(main, isWhole ? counter : min(counter, lanes.range.end - 1), 0).as(word);
  });
  int64_t perWord = main.stepsPerWord();
  int64_t lineWords = kCacheLine / byteWidth(word);
  // An iteration takes a whole cache line of wide elements, and a piece of narrow ones.
  int64_t piece = perWord == 1 ? wordsAtOnce(e, word) : kShuffleBytes / byteWidth(word);
  int64_t words = perWord == 1 ? lineWords : piece;
  int64_t count = words * perWord;
  int64_t lead =
      std::max<int64_t>(kWordsAhead, std::ssize(starts) / 2 * 2 * kProductsPerBlock / perWord);
  Int end = steps.range.end / perWord;
  Int toNextLanes = width * lineBytes(main) / byteWidth(word) - steps.length() / perWord;

  Emitter::Scope scope(e);
  enterLanes();
  auto takeWords = [&](const Int &group, ValueRange before) {
    Values values(before);
    auto bases = llvm::map_to_vector(
        starts, [&](const Int &start) { return (start / count + group) * count; });
    for (int64_t done = 0; done < words; done += piece) {
      auto vectors = llvm::map_to_vector(bases, [&](const Int &base) {
        return transposeBlock(e, lines, base / perWord + done, piece);
      });
      // The strands take turns, since a core looks only a few instructions ahead.
      for (int64_t k = 0; k < piece * perWord; ++k)
        for (auto [strand, base] : llvm::enumerate(bases)) {
          int64_t member = done * perWord + k;
          Values ofTiles;
          for (auto [tile, first] : llvm::zip(tiles, firsts))
            ofTiles.push_back(&tile == &main ? widen(main, vectors[strand][k / perWord],
                                                     k % perWord / main.repeats)
                                             : load(tile, base, count, member, first));
          values = step(base + member, static_cast<int64_t>(strand),
                        vectorsAt(base + member, ofTiles), values);
        }
    }
    return values;
  };
  int64_t perLine = lineWords / words;
  return forHotRange(
      e.b, {0, length / count}, perLine, carried, [&](const Int &group, ValueRange before) {
        for (const Int &start : e.options.isLarge ? starts : ArrayRef<Int>()) {
          Int later = start / perWord + group * words + lead;
          later = later + isPositive(later + 1 - end) * toNextLanes;
          for (const Pointer &line : lines)
            (line + later).prefetch(1);
        }
        return perLine == 1 ? takeWords(group, before)
                            : forHotRange(e.b, {group, group + perLine}, 1, before, takeWords);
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
    bool isWhole = lanes.isMadeOf(e.body, to.width);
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
