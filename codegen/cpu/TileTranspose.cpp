#include "codegen/cpu/TileTranspose.h"

#include "codegen/cpu/Shuffles.h"
#include "codegen/cpu/Tuning.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// With fewer lines, a block costs more than moving its elements one by one.
constexpr int64_t kMinLines = 4;
/// The same for the elements of each line, where the block reads on past them.
constexpr int64_t kMinElements = 3;
/// Interleaving n lines takes n·(n − 1) shuffles for n vectors.
constexpr int64_t kMaxInterleavedLines = 4;

/// These two give 0 or 1.
Int isPositive(const Int &number) { return min(max(number, 0), 1); }
Int reaches(const Lines &lines, int64_t count) {
  return lines.minCount >= count ? 1 : isPositive(lines.count - count + 1);
}

/// Transposes the matrix that the vectors make within each `span` of their lanes, moving `unit`
/// lanes as one. Each round interleaves vector k with the one that is half of them further on.
Values transposeInSpans(Emitter &e, Values vectors, int64_t unit, int64_t span) {
  const int64_t lanes = cast<VectorType>(vectors.front().getType()).getNumElements();
  const size_t half = vectors.size() / 2;
  for (size_t done = 1; done < vectors.size(); done *= 2) {
    Values next;
    for (size_t k = 0; k < half; ++k)
      for (int64_t first : {int64_t(0), span / 2})
        next.push_back(shuffle(e.b, vectors[k], vectors[k + half], lanes, [&](int64_t lane) {
          int64_t number = lane % span / unit;
          return number % 2 * lanes + lane / span * span + first + number / 2 * unit + lane % unit;
        }));
    vectors = std::move(next);
  }
  return vectors;
}

/// A block that would stick out is moved back, and so moves some elements twice.
void transposeByBlocks(Emitter &e, const Transposition &transposition, int64_t width) {
  const Lines &from = transposition.from;
  const Lines &to = transposition.to;
  auto linesFrom = [&](const Int &first) {
    return llvm::map_to_vector(llvm::seq(kLanes), [&](int64_t k) {
      return from.start(first + (k < from.minCount ? k : min(k, from.count - 1)));
    });
  };
  auto firstOf = [&](const Int &band) { return max(min(band, from.count - kLanes), 0); };
  auto transpose = [&](ArrayRef<Pointer> lines, const Int &first, const Int &step) {
    Int offset =
        to.minCount >= width ? min(step, to.count - width) : max(min(step, to.count - width), 0);
    for (auto [k, vector] : llvm::enumerate(transposeBlock(e, lines, offset, width)))
      (to.start(offset + static_cast<int64_t>(k)) + first).store(vector);
  };
  if (transposition.finishesLines)
    return forRange(e.b, {0, to.count}, width, [&](const Int &step) {
      forRange(e.b, {0, from.count}, kLanes,
               [&](const Int &band) { transpose(linesFrom(firstOf(band)), firstOf(band), step); });
    });
  forRange(e.b, {0, from.count}, kLanes, [&](const Int &band) {
    Int first = firstOf(band);
    SmallVector<Pointer> lines = linesFrom(first);
    forRange(e.b, {0, to.count}, width, [&](const Int &step) {
      if (transposition.progress)
        transposition.progress(band * to.count + step * min(from.count - band, kLanes),
                               kLanes * width);
      transpose(lines, first, step);
    });
  });
}

/// Whether `few` are few enough to be interleaved into `many`, or out of them, by shuffles alone.
bool canInterleave(const Lines &few, const Lines &many) {
  return many.arePacked && few.count.known().value_or(INT64_MAX) <= kMaxInterleavedLines;
}

/// Takes 16 of the many lines at a time, as one run. The last set is moved back to be whole.
void transposeByInterleaving(Emitter &e, const Transposition &transposition, bool isFromFew) {
  const Lines &few = isFromFew ? transposition.from : transposition.to;
  const Lines &many = isFromFew ? transposition.to : transposition.from;
  const int64_t count = few.count.known().value_or(1);
  Emitter::Scope scope(e);
  e.b.lanes = kLanes;
  forRange(e.b, {0, many.count}, kLanes, [&](const Int &step) {
    if (transposition.progress)
      transposition.progress(step * count, kLanes * count);
    Int first = min(step, many.count - kLanes);
    auto inFew = [&](int64_t k) { return few.start(k) + first; };
    auto inMany = [&](int64_t k) { return many.start(first) + k * kLanes; };
    Values vectors = llvm::map_to_vector(llvm::seq(count), [&](int64_t k) {
      return (isFromFew ? inFew(k) : inMany(k)).loadVector();
    });
    for (int64_t k = 0; k < count; ++k)
      (isFromFew ? inMany(k) : inFew(k)).store(pickLanes(e.b, vectors, [&](int64_t lane) {
        int64_t position = k * kLanes + lane;
        return isFromFew ? position % count * kLanes + position / count : lane * count + k;
      }));
  });
}

/// Takes the lines of `from` from `firstLine` on. The longer side is the inner loop.
void transposeByElements(Emitter &e, const Transposition &transposition, const Int &firstLine) {
  constexpr int64_t kUnrolled = 16;
  const Lines &from = transposition.from;
  const Lines &to = transposition.to;
  Int lines = from.count - firstLine;
  auto nest = [&](const Int &applies, bool linesAreInner) {
    auto move = [&](const Int &outer, const Int &inner) {
      auto [k, j] = linesAreInner ? std::pair(inner, outer) : std::pair(outer, inner);
      Value element = (from.start(firstLine + k) + j).load();
      (to.start(j) + (firstLine + k)).store(element);
    };
    Int length = linesAreInner ? lines : to.count;
    Int whole = length - length % kUnrolled;
    Int count = linesAreInner ? to.count : lines;
    forRange(e.b, {0, isPositive(applies) * count}, 1, [&](const Int &outer) {
      forRange(e.b, {0, whole}, kUnrolled, [&](const Int &first) {
        if (transposition.progress)
          transposition.progress(outer * length + first, kUnrolled);
        for (int64_t step = 0; step < kUnrolled; ++step)
          move(outer, first + step);
      });
      forRange(e.b, {whole, length}, 1, [&](const Int &inner) { move(outer, inner); });
    });
  };
  Int hasMoreLines = from.minCount >= kLanes ? 1 : lines - to.count;
  nest(hasMoreLines, true);
  nest(1 - hasMoreLines, false);
}

/// How many elements of each line a block takes.
int64_t blockWidth(const Emitter &e, const Transposition &transposition) {
  int64_t bytes = transposition.from.start(0).elementBytes();
  int64_t line = kCacheLine / bytes;
  // Such a block of 16 lines must leave half of the registers free.
  bool fitsRegisters = e.b.set->registers * e.b.set->registerBytes >= 2 * kLanes * kCacheLine;
  bool takesLine = transposition.linesShareCacheSets && fitsRegisters && line >= kLanes &&
                   transposition.to.minCount >= line;
  return takesLine ? line : kShuffleBytes / bytes;
}

} // namespace

Values transposeBlock(Emitter &e, ArrayRef<Pointer> lines, const Int &offset, int64_t width) {
  const int64_t piece = kShuffleBytes / lines.front().elementBytes();
  Emitter::Scope scope(e);
  e.b.lanes = width;
  SmallVector<Values> sets;
  for (int64_t k = 0; k < piece; ++k) {
    Values parts;
    for (int64_t line = k; line < std::ssize(lines); line += piece)
      parts.push_back((lines[line] + offset).loadVector());
    parts =
        width == piece ? Values{concatenate(e.b, parts)} : transposeInSpans(e, parts, piece, width);
    sets.resize(parts.size());
    for (auto [set, part] : llvm::zip(sets, parts))
      set.push_back(part);
  }
  Values transposed;
  for (const Values &set : sets) {
    Values vectors = transposeInSpans(e, set, 1, piece);
    if (width <= kLanes)
      llvm::append_range(transposed, vectors);
    for (int64_t first = 0; width > kLanes && first < width; first += kLanes)
      for (Value vector : vectors)
        transposed.push_back(someLanes(e.b, vector, first, kLanes));
  }
  return transposed;
}

void emitTransposition(Emitter &e, const Transposition &transposition) {
  const Lines &from = transposition.from;
  const Lines &to = transposition.to;
  if (bool isFromFew = canInterleave(from, to); isFromFew || canInterleave(to, from)) {
    Int interleaves = reaches(isFromFew ? to : from, kLanes);
    ifPositive(e.b, interleaves, [&] { transposeByInterleaving(e, transposition, isFromFew); });
    ifPositive(e.b, 1 - interleaves, [&] { transposeByElements(e, transposition, 0); });
    return;
  }
  int64_t width = blockWidth(e, transposition);
  Int fits = reaches(to, width) * reaches(from, transposition.mayOverrun ? kMinLines : kLanes);
  // Lines that are shorter than a block are read as if they were not. The last `width` of them are
  // left out, since the tensor may end there.
  Int readsOn = (1 - reaches(to, width)) * isPositive(transposition.mayReadOn) *
                reaches(to, kMinElements) * reaches(from, kLanes + width);
  Transposition blocks = transposition;
  blocks.from.count = from.count - readsOn * width;
  blocks.from.minCount = std::min(from.minCount, kLanes);
  ifPositive(e.b, fits + readsOn, [&] { transposeByBlocks(e, blocks, width); });
  ifPositive(e.b, 1 - fits,
             [&] { transposeByElements(e, transposition, readsOn * blocks.from.count); });
}

int64_t minPieceLength(const Emitter &e, const AxisList &axes, const Size &side) {
  Size extent = e.body.extentOf(axes);
  if (extent.isConstant() && side.isConstant())
    return (extent.constant() - 1) % side.constant() + 1;
  return extent.exactDiv(kLanes) ? kLanes : 1;
}

void transposeLoad(Emitter &e, NodeId id, const TileView &tile, const TilePrefetcher &prefetcher,
                   const Pointer &to, const Int &stride) {
  const Range &rows = tile.rows;
  const Range &columns = tile.columns;
  auto inTensor = [&](const Int &k) {
    return e.addressOfLoad(
        id, {{e.schedule.middle, rows.begin}, {e.schedule.inner, columns.begin + k}});
  };
  const Node &node = e.body.nodes[id];
  SmallVector<Digit, 2> digits = digitsOf(e.body, node.as<LoadNode>()->index, e.schedule.inner);
  Size step = digits.front().stride * byteWidth(node.type);
  auto isPacked = [](const Int &distance, const Int &length) {
    return distance.known() && distance.known() == length.known();
  };
  Int height = rows.end - rows.begin;
  Int width = columns.end - columns.begin;
  auto inTile = [&](const Int &j) { return to + j * stride; };
  auto prefetch = [&](const Int &position, int64_t count) {
    prefetcher.whileTransposing(id, position, count);
  };
  Int sourceStride = digits.size() == 1 ? e.size(digits.front().stride) : 0;
  emitTransposition(e, {.from = {width, inTensor, tile.minColumns, isPacked(sourceStride, height)},
                        .to = {height, inTile, tile.minRows, isPacked(stride, width)},
                        .mayOverrun = true,
                        .mayReadOn = sourceStride,
                        .progress = prefetch,
                        .linesShareCacheSets = step.exactDiv(kCacheSetPeriod / 2).has_value()});
}

TilePrefetcher::TilePrefetcher(Emitter &e, const Size &height, const Size &width, Int outer,
                               Int row, Int column)
    : e(e), height(e, height), elements(e.size(height * width)), outer(outer), row(row),
      column(column) {}

void TilePrefetcher::prefetch(NodeId load, const Int &position, int64_t count) const {
  if (!e.options.prefetches)
    return;

  e.addressOfLoad(load, {{e.schedule.outer, outer},
                         {e.schedule.middle, row + height.remainder(position)},
                         {e.schedule.inner, column + height.quotient(position)}})
      .prefetch(count);
}

} // namespace opweld::codegen::cpu
