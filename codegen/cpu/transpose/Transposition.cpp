#include "codegen/cpu/transpose/Transposition.h"

#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/vectors/Shuffles.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// With fewer lines, a block costs more than moving its elements one by one.
constexpr int64_t kMinLines = 4;
/// The same for the elements of each line, where the block reads on past them.
constexpr int64_t kMinElements = 3;
/// With so many, little is lost by blocks that are a whole vector wide.
constexpr int64_t kLongLine = 2 * kLanes;
/// What one iteration moves where the strides are not constant.
constexpr int64_t kElementsTogether = 128;
/// Interleaving n lines takes n·(n − 1) shuffles for n vectors.
constexpr int64_t kMaxInterleavedLines = 4;

/// These give 0 or 1.
Int equals(const Int &x, const Int &y) { return 1 - isPositive(max(x - y, y - x)); }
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

/// Lays lane k of all the vectors before lane k + 1, or `undoes` that.
Values interleave(Emitter &e, Values vectors, bool undoes) {
  const int64_t count = std::ssize(vectors);
  if (!llvm::isPowerOf2_64(count))
    return llvm::map_to_vector(llvm::seq(count), [&](int64_t k) {
      return pickLanes(e.b, vectors, [&](int64_t lane) {
        int64_t position = k * kLanes + lane;
        return undoes ? lane * count + k : position % count * kLanes + position / count;
      });
    });
  if (!undoes)
    return transposeInSpans(e, vectors, 1, kLanes);
  for (int64_t done = 1; done < count; done *= 2) {
    Values next;
    for (int64_t parity : {0, 1})
      for (int64_t k = 0; k < count; k += 2)
        next.push_back(shuffle(e.b, vectors[k], vectors[k + 1], kLanes,
                               [&](int64_t lane) { return 2 * lane + parity; }));
    vectors = std::move(next);
  }
  return vectors;
}

/// A block takes `width` elements from each of its `lines`.
struct Block {
  int64_t lines, width;
};

Block blockOf(const Emitter &e, const Transposition &transposition) {
  const InstructionSet &set = *e.b.set;
  int64_t bytes = transposition.from.start(0).elementBytes();
  int64_t line = kCacheLine / bytes;
  // Such a block of 16 lines must leave half of the registers free.
  bool fitsRegisters = set.registers * set.registerBytes >= 2 * kLanes * kCacheLine;
  if (transposition.linesShareCacheSets && fitsRegisters && line >= kLanes &&
      transposition.to.minCount >= line)
    return {kLanes, line};
  // Eight lines fit one set of the first cache, and their addresses fit the registers. They also
  // serve a tensor's lines that may be shorter than a vector.
  bool takesHalf = transposition.finishesLines ? transposition.from.minCount < kLanes && bytes > 1
                                               : bytes * kLanes > set.registerBytes;
  return {takesHalf ? kLanes / 2 : kLanes, kShuffleBytes / bytes};
}

/// A block that would stick out is moved back, and so moves some elements twice.
void transposeByBlocks(Emitter &e, const Transposition &transposition, const Block &block) {
  const Lines &from = transposition.from;
  const Lines &to = transposition.to;
  auto firstOf = [&](const Int &band) { return max(min(band, from.count - block.lines), 0); };
  // Where lines lie evenly, the bands share their addresses and differ in an offset.
  auto linesOf = [&](const Int &band) {
    return llvm::map_to_vector(llvm::seq(block.lines), [&](int64_t k) {
      Int number = k < from.minCount ? k : min(k, from.count - 1);
      return from.start(from.stride.is(0) ? firstOf(band) + number : number);
    });
  };
  auto transpose = [&](ArrayRef<Pointer> lines, const Int &band, const Int &offset,
                       int64_t blocks) {
    Int first = firstOf(band);
    SmallVector<Pointer> starts = llvm::map_to_vector(
        lines, [&](const Pointer &line) { return line + (first * from.stride + offset); });
    for (int64_t done = 0; done < blocks * block.width; done += block.width) {
      Values vectors = transposeBlock(e, starts, done, block.width);
      for (auto [k, vector] : llvm::zip(llvm::seq(block.width), vectors))
        (to.stride.is(0) ? to.start(offset + done + k) + first
                         : to.start(k) + ((offset + done) * to.stride + first))
            .store(vector);
    }
  };
  auto offsetOf = [&](const Int &step) {
    Int last = to.count - block.width;
    return min(step, to.minCount >= block.width ? last : max(last, 0));
  };
  if (transposition.finishesLines)
    return forRange(e.b, {0, to.count}, block.width, [&](const Int &step) {
      forRange(e.b, {0, from.count}, block.lines,
               [&](const Int &band) { transpose(linesOf(band), band, offsetOf(step), 1); });
    });
  // Addresses that are not constant take more instructions than a small block, so several share
  // them.
  const int64_t together =
      from.stride.known() ? 1
                          : std::max<int64_t>(kElementsTogether / (block.lines * block.width), 1);
  Int unrolled = together == 1 ? 0 : to.count - to.count % (together * block.width);
  forRange(e.b, {0, from.count}, block.lines, [&](const Int &band) {
    SmallVector<Pointer> lines = linesOf(band);
    auto advance = [&](const Int &step, const Int &offset, int64_t blocks) {
      if (transposition.progress)
        transposition.progress(band * to.count + step * min(from.count - band, block.lines),
                               blocks * block.lines * block.width);
      transpose(lines, band, offset, blocks);
    };
    forRange(e.b, {0, unrolled}, together * block.width,
             [&](const Int &step) { advance(step, step, together); });
    forRange(e.b, {unrolled, to.count}, block.width,
             [&](const Int &step) { advance(step, offsetOf(step), 1); });
  });
}

/// Interleaves `count` lines into many that follow each other, or the reverse. It takes a set of
/// the many at a time, as one run. The last set is moved back to be whole.
void transposeByInterleaving(Emitter &e, const Transposition &transposition, bool isFromFew,
                             int64_t count) {
  const Lines &few = isFromFew ? transposition.from : transposition.to;
  const Lines &many = isFromFew ? transposition.to : transposition.from;
  Emitter::Scope scope(e);
  e.b.lanes = kLanes;
  SmallVector<Pointer> lines = llvm::map_to_vector(llvm::seq(count), few.start);
  Pointer run = many.start(0);
  auto move = [&](const Int &step) {
    Int first = min(step, many.count - kLanes);
    auto inFew = [&](int64_t k) { return lines[k] + first; };
    auto inMany = [&](int64_t k) { return run + first * count + k * kLanes; };
    Values vectors = llvm::map_to_vector(llvm::seq(count), [&](int64_t k) {
      return (isFromFew ? inFew(k) : inMany(k)).loadVector();
    });
    for (auto [k, vector] : llvm::zip(llvm::seq(count), interleave(e, vectors, !isFromFew)))
      (isFromFew ? inMany(k) : inFew(k)).store(vector);
  };
  // `progress` hears of a few cache lines at a time.
  const int64_t batch = std::max(4 * kCacheLine / run.elementBytes() / (count > 2 ? 2 : 1), kLanes);
  forRange(e.b, {0, many.count}, batch, [&](const Int &first) {
    if (transposition.progress)
      transposition.progress(first * count, batch * count);
    forRange(e.b, {first, min(first + batch, many.count)}, kLanes, move);
  });
}

/// Interleaves if that suits, with a loop for each count that one side may turn out to have.
/// Returns 1 if it did, and else 0.
Int tryInterleaving(Emitter &e, const Transposition &transposition, bool isFromFew) {
  const Lines &few = isFromFew ? transposition.from : transposition.to;
  const Lines &many = isFromFew ? transposition.to : transposition.from;
  Int done = 0;
  if (many.stride.is(0) || !(few.count.known() || few.mayBeFew))
    return done;
  for (int64_t count = std::max<int64_t>(few.minCount, 1); count <= kMaxInterleavedLines; ++count) {
    Int suits = equals(few.count, count) * equals(many.stride, count) * reaches(many, kLanes);
    ifPositive(e.b, suits, [&] { transposeByInterleaving(e, transposition, isFromFew, count); });
    done = done + suits;
  }
  return done;
}

/// A register of 16-bit elements takes 16 lines, unless its halves are stored apart. That pays
/// where the lines are long. Returns 1 if it did so, and else 0.
Int tryHalfRegisters(Emitter &e, const Transposition &transposition) {
  const Lines &from = transposition.from;
  const Lines &to = transposition.to;
  const Block block{kLanes / 2, kLanes};
  if (from.start(0).elementBytes() != 2 || e.b.set->registerBytes != 2 * kLanes ||
      !transposition.mayOverrun)
    return 0;
  Int suits = reaches(to, kLongLine) * reaches(from, kMinLines);
  ifPositive(e.b, suits, [&] { transposeByBlocks(e, transposition, block); });
  return suits;
}

/// Takes the lines of `from` from `firstLine` on. The longer side is the inner loop.
void transposeByElements(Emitter &e, const Transposition &transposition, const Int &firstLine) {
  const Lines &from = transposition.from;
  const Lines &to = transposition.to;
  Int lines = from.count - firstLine;
  auto nest = [&](const Int &applies, bool linesAreInner) {
    Int length = linesAreInner ? lines : to.count;
    Int count = linesAreInner ? to.count : lines;
    forRange(e.b, {0, isPositive(applies) * count}, 1, [&](const Int &outer) {
      forRange(e.b, {0, length}, kLanes, [&](const Int &first) {
        if (transposition.progress)
          transposition.progress(outer * length + first, kLanes);
        forRange(e.b, {first, min(first + kLanes, length)}, 1, [&](const Int &inner) {
          auto [k, j] = linesAreInner ? std::pair(inner, outer) : std::pair(outer, inner);
          Value element = (from.start(firstLine + k) + j).load();
          (to.start(j) + (firstLine + k)).store(element);
        });
      });
    });
  };
  Int hasMoreLines = from.minCount >= kLanes ? 1 : lines - to.count;
  nest(hasMoreLines, true);
  nest(1 - hasMoreLines, false);
}

/// By blocks as far as they fit, and else by elements.
void transposeAnyShape(Emitter &e, const Transposition &transposition) {
  const Lines &from = transposition.from;
  const Lines &to = transposition.to;
  Block block = blockOf(e, transposition);
  Int isWide = reaches(to, block.width);
  Int fits = isWide * reaches(from, transposition.mayOverrun ? kMinLines : block.lines);
  // Lines that are shorter than a block are read as if they were not. The last few of them are
  // left out, since the tensor may end there.
  Int readsOn = (1 - isWide) * (transposition.hasSpareLines ? isPositive(from.stride) : 0) *
                reaches(to, kMinElements) * reaches(from, block.lines + block.width);
  Transposition blocks = transposition;
  blocks.from.count = from.count - readsOn * block.width;
  blocks.from.minCount = std::min(from.minCount, block.lines);
  ifPositive(e.b, fits + readsOn, [&] { transposeByBlocks(e, blocks, block); });
  ifPositive(e.b, 1 - fits,
             [&] { transposeByElements(e, transposition, readsOn * blocks.from.count); });
}

} // namespace

Values transposeBlock(Emitter &e, ArrayRef<Pointer> lines, const Int &offset, int64_t width) {
  const int64_t piece = kShuffleBytes / lines.front().elementBytes();
  const int64_t count = std::ssize(lines);
  Emitter::Scope scope(e);
  e.b.lanes = width;
  SmallVector<Values> sets;
  for (int64_t k = 0; k < piece; ++k) {
    Values parts;
    for (int64_t line = k; line < count; line += piece)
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
    if (width <= count)
      llvm::append_range(transposed, vectors);
    for (int64_t first = 0; width > count && first < width; first += count)
      for (Value vector : vectors)
        transposed.push_back(someLanes(e.b, vector, first, count));
  }
  return transposed;
}

void emitTransposition(Emitter &e, const Transposition &transposition) {
  ifPositive(e.b, 1 - tryInterleaving(e, transposition, /*isFromFew=*/true), [&] {
    ifPositive(e.b, 1 - tryInterleaving(e, transposition, /*isFromFew=*/false), [&] {
      ifPositive(e.b, 1 - tryHalfRegisters(e, transposition),
                 [&] { transposeAnyShape(e, transposition); });
    });
  });
}

} // namespace opweld::codegen::cpu
